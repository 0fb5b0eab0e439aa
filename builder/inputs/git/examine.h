/*
 * Looking into every git repository of a finished tree, whoever put it there. Agents have read a
 * benchmark's answers from the commits after HEAD that a clone left behind.
 */
#pragma once

#include "builder/state.h"
#include "provenance/repositories.h"

/* @entries is the tree's list. Fails only with FAULT_SYSTEM: what cannot be read is unknown. */
MUST_CHECK bool repositories_examine(struct arena *arena, const struct image_state *state,
				     const struct entries *entries,
				     struct examined_repositories *out, struct error *err);
