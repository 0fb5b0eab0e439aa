/* The [npm] table, parsed. */
#pragma once

#include "builder/inputs/input.h"

/* One entry of `packages`, as package.json would hold it: "typescript" and "^5". */
struct npm_requirement {
	const char *name, *range;
	const char *real_name; /* differs for an alias, whose range is "npm:NAME@RANGE" */
};

struct npm_config {
	struct local_root root; /* of the lockfile */
	const struct toml *table;
	VEC(struct npm_requirement) packages; /* sorted by name */
	const struct toml *lockfile;	      /* or NULL */
	bool dev;			      /* install the lockfile's devDependencies too */
	const char *prefix, *mirror;
	const char *node;	/* the image's version, where the recipe states it; or NULL */
	struct strings scripts; /* packages whose install scripts may run */
};

MUST_CHECK bool npm_config_parse(const struct table_scope *scope, const struct toml *table,
				 struct npm_config *npm, struct error *err);
