/* Unpacks pinned tarballs into node_modules, as `npm ci --ignore-scripts` would. */
#pragma once

#include "builder/inputs/npm/config.h"
#include "builder/inputs/npm/tarball.h"
#include "builder/state.h"

/* A package in its place. One pin may give several, by its locations and by what it bundles. */
struct npm_package {
	const char *location; /* beneath the prefix */
	const char *folder;   /* in the image */
	const char *link;     /* for a workspace: the location that leads to it */
	const char *name, *version;
	const struct origin *origin;
	const struct pin *pin; /* NULL if it is bundled, or a workspace */
	const cJSON *manifest;
	const struct npm_package *bundler; /* or NULL */
	struct entries files;		   /* of its tarball, if it has one */
	bool is_requested;
};

struct npm_install {
	struct image_state *state;
	const struct npm_config *config;
	struct pins pins;
	struct npm_tarball *tarballs;	    /* one for each pin */
	cJSON *other_manifests;		    /* of bundled packages and workspaces */
	VEC(struct npm_package *) packages; /* in the order in which npm links and builds them */
	struct map by_location;
};

/* Lists the pinned packages, and those that they bundle. */
MUST_CHECK bool npm_install_read(struct npm_install *install, struct error *err);
/* Then adds their files to the tree. */
MUST_CHECK bool npm_install_files(const struct npm_install *install, struct error *err);
/* Lists the workspace that @link leads to, which the tree must have, and adds the link. */
MUST_CHECK bool npm_install_workspace(struct npm_install *install, const char *link,
				      const char *location, struct error *err);
void npm_install_release(struct npm_install *install);

/* Links each package's programs into the .bin folder beside it. */
MUST_CHECK bool npm_link_programs(const struct npm_install *install, struct error *err);

/* Runs the install scripts of the packages that the recipe lists, and reports the others. */
MUST_CHECK bool npm_run_scripts(const struct npm_install *install, struct error *err);

/* The command for one of them, with the variables that npm would set. */
MUST_CHECK bool npm_script_command(const struct npm_install *install,
				   const struct npm_package *package, const char *event,
				   const char *text, struct sandbox_command *out,
				   struct error *err);

/* Adds the packages to the inventory. */
void npm_describe(const struct npm_install *install);
