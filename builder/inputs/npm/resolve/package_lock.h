/* package-lock.json, versions 2 and 3, and the part of it that one platform installs. */
#pragma once

#include "base/memory/map.h"
#include "builder/inputs/npm/config.h"
#include "sbom/metadata/npm.h"

#define NPM_LOCK_MAX_SIZE (128 * MIB)

enum npm_node_kind {
	NPM_PACKAGE,
	NPM_WORKSPACE, /* or another folder of the project */
	NPM_LINK,      /* to one of those */
};

struct npm_node {
	enum npm_node_kind kind;
	const char *location; /* "" for the project */
	const char *name, *version;
	const char *integrity;		 /* or NULL */
	const char *repository, *commit; /* NULL unless it comes from git */
	const char *target;		 /* a link's */
	const cJSON *entry;
	struct npm_dependencies dependencies;
	bool is_bundled; /* it comes inside another's tarball */

	/* The package that keeps this one off the target: itself, one that it needs, or NULL. */
	const struct npm_node *obstacle;
	bool is_selected;
};

struct npm_lock {
	cJSON *document;
	bool with_dev;
	struct npm_node *root;
	VEC(struct npm_node *) nodes; /* without the root */
	struct map by_location;
	bool has_workspaces;

	/* Of an imported file. */
	const char *path;
	struct digest file_digest;
};

/* Fails with FAULT_INPUT, naming the package, on one from no registry, repository or workspace. */
MUST_CHECK bool npm_lock_parse(struct arena *arena, struct str text, bool with_dev,
			       struct npm_lock *out, struct error *err);
/* Reads the recipe's `lockfile`. */
MUST_CHECK bool npm_lock_import(struct arena *arena, const struct npm_config *config,
				struct npm_lock *out, struct error *err);
void npm_lock_release(struct npm_lock *lock);

/*
 * Marks what `npm ci` would install on @target. It may be called again, after a node was made its
 * own obstacle. Fails with FAULT_INPUT if a required package is missing or is for another platform,
 * or if the lock lacks an optional one that is evidently the target's own binary.
 */
MUST_CHECK bool npm_lock_select(struct npm_lock *lock, const struct npm_target *target,
				struct error *err);
