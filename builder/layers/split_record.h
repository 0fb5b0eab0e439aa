/* The layers that a tree was split into before, so that an unchanged build need not split it. */
#pragma once

#include "builder/state.h"

/*
 * Covers all that claims_find(), split_into_layers() and layers_write() depend on. @tree is the
 * entries_digest() of the state's tree. @base may be NULL.
 */
struct digest split_record_key(const struct image_state *state, const struct digest *tree,
			       const struct manifest *base, size_t budget);

/* The layers come without their entries. False unless the store still has them all. */
bool split_record_load(struct arena *arena, const struct store *store, const struct digest *key,
		       struct layers *out);
MUST_CHECK bool split_record_save(const struct store *store, const struct digest *key,
				  const struct layers *layers, struct error *err);
