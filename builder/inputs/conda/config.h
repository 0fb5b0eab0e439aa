/* The [conda] table. docs/reference/packages.md describes it. */
#pragma once

#include "builder/inputs/input.h"

#define CONDA_ECOSYSTEM "conda"

struct conda_config {
	const struct toml *table;
	struct strings specs;	     /* "numpy>=2" */
	const struct toml *lockfile; /* or NULL */
	struct local_root root;
	const char *environment; /* of a pixi.lock */
	const char *prefix;
	struct strings mirrors; /* channels, by priority; never empty */
	struct strings scripts;
	bool bytecode;
	const struct image_settings *image;
	bool has_python_table; /* in the same stage */
};

MUST_CHECK bool conda_config_parse(const struct table_scope *scope, const struct toml *table,
				   struct conda_config *out, struct error *err);
