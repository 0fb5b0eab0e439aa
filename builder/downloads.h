/* Fetching many pins at once, with progress. */
#pragma once

#include "builder/assembly.h"

/* Downloads in the background, in the order given. Wait for pins with pool_wait() on `pool`. */
struct downloads {
	struct pool pool;
	const struct workshop *workshop;
	struct pins pins;
	uint64_t total_size;
	_Atomic uint64_t done_size, done_count;
};

void downloads_start(struct downloads *downloads, const struct workshop *workshop,
		     const struct pins *pins);
void downloads_release(struct downloads *downloads);

/* Returns when every pin is in the store. */
MUST_CHECK bool downloads_fetch_all(const struct workshop *workshop, const struct pins *pins,
				    struct error *err);
