/* The [python] table, with the files that it imports already read. */
#pragma once

#include "builder/inputs/image.h"
#include "builder/inputs/python/imported_file.h"
#include "builder/inputs/python/requirement.h"

struct python_settings {
	const char *prefix, *mirror;
	bool bytecode;
	const struct image_settings *image; /* of the same stage */
	struct python_requirements build_packages;

	/* From `packages` or from a requirements file. */
	struct python_requirements requirements, constraints;
	struct strings ignored_options; /* that file's ways of naming other indexes */

	const char *lockfile; /* as the recipe spells it, or NULL */
	struct imported_files imported;
	const struct toml *document; /* a pylock.toml or a uv.lock */
	struct strings extras, groups;
	bool sets_groups;
};

MUST_CHECK bool python_settings_parse(struct arena *arena, struct local_root root,
				      const struct toml *table, struct python_settings *out,
				      struct error *err);

/* Appends all that a resolution takes from @settings. */
void python_settings_request(struct arena *arena, const struct python_settings *settings,
			     struct strings *lines);
