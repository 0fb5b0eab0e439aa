/* The [npm] table, parsed. */
#pragma once

#include "builder/inputs/input.h"

/* One entry of `packages`, as package.json would hold it: "typescript" and "^5". */
struct npm_requirement {
	const char *name, *range;
	const char *real_name;	      /* differs for an alias, whose range is "npm:NAME@RANGE" */
	const char *repository, *ref; /* of "git+URL#REF", which has no real name; else NULL */
};

struct npm_config {
	struct local_root root; /* of the lockfile */
	const struct toml *table;
	const struct image_settings *image; /* of the same stage */
	bool is_on_conda;
	VEC(struct npm_requirement) packages; /* sorted by name */
	const struct toml *lockfile;	      /* or NULL */
	bool dev;			      /* install the lockfile's devDependencies too */
	bool global;
	bool has_workspaces; /* in the lockfile */
	const char *prefix, *mirror;
	const char *home;	/* the folder that gets node_modules */
	const char *programs;	/* the one that goes on PATH */
	struct strings env;	/* for scripts */
	bool scripts_wait;	/* for the tables that may bring Node */
	const char *node;	/* the image's version, where the recipe states it; or NULL */
	struct strings scripts; /* packages whose install scripts may run */
};

MUST_CHECK bool npm_config_parse(const struct table_scope *scope, const struct toml *table,
				 struct npm_config *npm, struct error *err);
