/* Which package a step's file is part of, by the records that its installer left. */
#pragma once

#include "builder/state.h"

/* One for each of a list of entries: NULL if no package claims it. */
struct claims {
	const struct layer_hint **items;
};

/*
 * @entries are sorted. All names of a hard-linked file go together. This only decides layers: the
 * step stays the origin, since it may have edited what it installed.
 */
MUST_CHECK bool claims_find(struct arena *arena, const struct image_state *state,
			    const struct entries *entries, struct claims *out, struct error *err);
