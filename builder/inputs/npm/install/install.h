/* Unpacks pinned tarballs into node_modules, as `npm ci --ignore-scripts` would. */
#pragma once

#include "builder/inputs/npm/config.h"
#include "builder/inputs/npm/tarball.h"
#include "builder/state.h"

/* A package in its place. One pin may give several, by its locations and by what it bundles. */
struct npm_package {
	const char *location; /* beneath the prefix */
	const char *folder;   /* in the image */
	const char *name, *version;
	const struct origin *origin;
	const struct pin *pin; /* NULL if it is bundled */
	const cJSON *manifest;
	const struct npm_package *bundler; /* or NULL */
	struct entries files;		   /* of its tarball, if it has one */
	bool is_requested;
};

struct npm_install {
	struct image_state *state;
	const struct npm_config *config;
	struct pins pins;
	struct npm_tarball *tarballs; /* one for each pin */
	cJSON *bundled_manifests;
	VEC(struct npm_package *) packages; /* in the order in which npm links and builds them */
	struct map by_location;
};

/* Adds every package's files to the tree. */
MUST_CHECK bool npm_install_files(struct npm_install *install, struct error *err);
void npm_install_release(struct npm_install *install);

/* Links each package's programs into the .bin folder beside it. */
MUST_CHECK bool npm_link_programs(const struct npm_install *install, struct error *err);

/* Runs the install scripts of the packages that the recipe lists, and reports the others. */
MUST_CHECK bool npm_run_scripts(const struct npm_install *install, struct error *err);

/* Adds the packages to the inventory. */
void npm_describe(const struct npm_install *install);
