/* Fetching many pins at once, with progress. */
#pragma once

#include "builder/context.h"

/* Downloads in the background, in the order given. Wait for pins with pool_wait() on `pool`. */
struct prefetch {
	struct pool pool;
	const struct build_context *ctx;
	struct pins pins;
	uint64_t total_size;
	_Atomic uint64_t done_size, done_count;
};

void prefetch_start(struct prefetch *prefetch, const struct build_context *ctx,
		    const struct pins *pins);
void prefetch_release(struct prefetch *prefetch);

/* Returns when every pin is in the store. */
MUST_CHECK bool prefetch_all(const struct build_context *ctx, const struct pins *pins,
			     struct error *err);
/* The same, unless the store has a remote: then a file that nobody reads is never fetched. */
MUST_CHECK bool prefetch_or_defer(const struct build_context *ctx, const struct pins *pins,
				  struct error *err);
