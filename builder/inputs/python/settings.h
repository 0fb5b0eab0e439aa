/* One [python] table, with the files that it imports already read. */
#pragma once

#include "builder/inputs/input.h"
#include "builder/inputs/python/project.h"

/* What an imported file takes from a folder, which is not imported with it. */
struct python_path_entry {
	const char *name; /* NULL if the file does not say */
	const char *path;
};

struct python_path_entries {
	VEC_OF(struct python_path_entry);
};

struct python_settings {
	const char *prefix;
	const char *interpreter; /* or NULL */
	struct strings mirrors;
	bool bytecode;
	const struct image_settings *image; /* of the same stage */
	const char *environment; /* what marks its pins, if the stage has several; else NULL */

	struct python_requirements packages;
	struct python_projects projects;

	/* For building wheels. */
	struct python_requirements build_packages;
	const struct stage *build_stage; /* or NULL */
	struct strings env;

	const char *lockfile; /* as the recipe spells it, or NULL */
	struct imported_files imported;
	const struct toml *document; /* a pylock.toml, a uv.lock or a poetry.lock */
	struct strings extras, groups;
	bool sets_groups;

	/* From a requirements file. */
	struct python_requirements requirements, constraints;
	struct python_path_entries paths;
	struct strings ignored_options; /* its ways of naming other indexes */
};

MUST_CHECK bool python_settings_parse(const struct table_scope *scope, const struct toml *table,
				      struct python_settings *out, struct error *err);

/* Whether only a backend can tell what some of it needs, so that locking must build wheels. */
bool python_settings_have_sources(const struct python_settings *settings);

/* Appends all that a resolution takes from @settings. */
void python_settings_request(struct arena *arena, const struct python_settings *settings,
			     struct strings *lines);
