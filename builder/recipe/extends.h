/* Reading a recipe with all that it extends, as one document (docs/reference/recipe.md). */
#pragma once

#include "builder/sources.h"

#define RECIPE_MAX_FILES 64 /* that one recipe extends, and recipes in one chain of bases */

/*
 * @files starts with the recipe itself, and gets the others. Each node of @out keeps the file and
 * line that it came from. Fails with FAULT_INPUT on a cycle, and shows it.
 */
MUST_CHECK bool recipe_read_document(struct arena *arena, const struct source_reader *reader,
				     struct source_files *files, struct toml *out,
				     struct error *err);

/* As source_read_named(), for a file that must be a recipe. */
MUST_CHECK bool recipe_read_named(struct arena *arena, const struct source_reader *reader,
				  const struct source_file *holder, const struct toml *value,
				  struct source_file *out, struct error *err);

/* The one of @files that holds @node. */
const struct source_file *recipe_file_of(const struct source_files *files, const struct toml *node);

/* "jq" of "jq=1.6", "pandas" of "pandas[excel]>=2", "@babel/core" of "@babel/core@7". */
const char *requested_name(struct arena *arena, const char *request);

/* Fails with FAULT_INPUT at @node: the last of @chain leads back to its item number @first. */
bool recipe_fail_cycle(const struct toml *node, const char *what, const struct strings *chain,
		       size_t first, struct error *err);

/* "a/b.lock" for "a/b.toml". */
const char *recipe_lock_path(struct arena *arena, const char *recipe);
