/* The front end for recipes. docs/reference/recipe.md describes the file. */
#pragma once

#include "builder/plan.h"

/* Makes the plan of the recipe at @path, and those of the recipes that it is built on. */
MUST_CHECK bool recipe_load(struct arena *arena, const struct source_reader *reader,
			    const char *path, const struct plan **out, struct error *err);
