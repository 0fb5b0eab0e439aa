/*
 * Keeps the other cores busy while dpkg runs on one. In the background, packages are downloaded
 * and decompressed in the order of their batches, then compressed for the layers that they will
 * join.
 */
#pragma once

#include "builder/inputs/apt/install/batches.h"
#include "builder/inputs/apt/install/database.h"
#include "builder/prefetch.h"
#include "builder/state.h"

struct deb_prefetch {
	struct arena arena;
	const struct image_state *state;
	bool with_docs;
	VEC(struct deb) debs; /* by batch, and largest first within one */
	size_t taken;
	struct prefetch prefetch;
	struct pool opening, compressing;
};

void deb_prefetch_start(struct deb_prefetch *ahead, const struct image_state *state,
			const struct batches *batches, bool with_docs);
/* Waits for the packages of the next batch, adds them to @out, and sorts that by name. */
MUST_CHECK bool deb_prefetch_take(struct deb_prefetch *ahead, const struct batch *batch,
				  struct debs *out, struct error *err);
void deb_prefetch_release(struct deb_prefetch *ahead);
