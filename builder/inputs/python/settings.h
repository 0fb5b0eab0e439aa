/* The [python] table, with the files that it imports already read. */
#pragma once

#include "builder/inputs/python/requirement.h"
#include "builder/recipe/recipe.h"

struct imported_file {
	const char *path;      /* real, on the host */
	struct digest saved;   /* of its bytes */
	struct digest decoded; /* of its text, which no editor's line ends change */
};

struct python_settings {
	const char *prefix, *mirror;
	bool bytecode;
	struct python_requirements build_packages;

	/* From `packages` or from a requirements file. */
	struct python_requirements requirements, constraints;
	struct strings ignored_options; /* that file's ways of naming other indexes */

	const char *lockfile; /* as the recipe spells it, or NULL */
	VEC(struct imported_file) imported;
	const struct toml *document; /* a pylock.toml or a uv.lock */
	struct strings extras, groups;
	bool sets_groups;
};

MUST_CHECK bool python_settings_parse(struct arena *arena, const struct recipe *recipe,
				      const struct toml *table, struct python_settings *out,
				      struct error *err);

/* Appends all that a resolution takes from @settings. */
void python_settings_request(struct arena *arena, const struct python_settings *settings,
			     struct strings *lines);

/* Reads the local file that the string @name names, and notes it in `imported`. */
MUST_CHECK bool python_settings_import(struct arena *arena, const struct recipe *recipe,
				       const struct toml *name, struct python_settings *settings,
				       struct str *text, struct error *err);
