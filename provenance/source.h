/* Asks libgit2 which commit and ref a recipe comes from. */
#pragma once

#include "provenance/slsa.h"

/*
 * The checkout is dirty if a tracked file has changed, or if one of @inputs, the local files
 * that the build read, is not tracked. Outside a checkout the result is zeroed.
 */
struct source_state source_describe(struct arena *arena, const char *recipe_path,
				    const struct strings *inputs);
