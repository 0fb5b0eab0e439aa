/* Decides which layer each entry goes to. docs/architecture.md gives the reasons. */
#pragma once

#include "builder/layers/claims.h"

/*
 * @entries are sorted, and may hold whiteouts; @claims is what claims_find() made of them. There
 * are at most @budget layers, and none is empty.
 */
struct layers split_into_layers(struct arena *arena, const struct image_state *state,
				const struct entries *entries, struct claims claims, size_t budget);
