/* An image's layers: its base's own where those can stay, and ours above them. */
#pragma once

#include "builder/state.h"

struct layer_stack {
	const struct manifest *base; /* whose layers come first, or NULL */
	struct layers own;
};

/*
 * Puts every layer of the finished @state in the store. @entries is its tree_list(), and @digest
 * their entries_digest(). If the base's layers keep files that the image no longer shows, its
 * component in the inventory says so.
 */
MUST_CHECK bool layer_stack_write(struct arena *arena, struct image_state *state,
				  const struct entries *entries, const struct digest *digest,
				  struct layer_stack *out, struct error *err);
