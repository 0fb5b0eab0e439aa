/* Which package a step's file is part of, by the records that its installer left. */
#pragma once

#include "builder/state.h"

/*
 * Maps paths among @entries to a struct layer_hint. A hard link goes by its file's first name. This
 * only decides layers: the step stays the origin, since it may have edited what it installed.
 */
MUST_CHECK bool claims_find(struct arena *arena, const struct image_state *state,
			    const struct entries *entries, struct map *out, struct error *err);

/* NULL for an entry that no package claims. */
const struct layer_hint *claim_of(const struct map *claims, const struct tree_entry *entry);
