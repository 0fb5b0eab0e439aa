/* Files that package scripts fill with the clock, random values or a hash table's order. */
#pragma once

#include "builder/state.h"

/* Rewrites or removes @file, which a script or step made, if it is of a known kind. */
MUST_CHECK bool generated_settle(struct image_state *state, const struct tree_entry *file,
				 struct error *err);
