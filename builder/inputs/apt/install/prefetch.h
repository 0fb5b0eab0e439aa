/*
 * Keeps the other cores busy while dpkg runs on one. In the background, packages are downloaded
 * and decompressed in the order of their waves, then compressed for the layers that they will join.
 */
#pragma once

#include "builder/inputs/apt/install/batches.h"
#include "builder/inputs/apt/install/database.h"
#include "builder/prefetch.h"

struct supply {
	struct arena arena;
	const struct assembly *assembly;
	bool with_docs;
	VEC(struct deb) debs; /* by wave, and largest first within one */
	size_t taken;
	struct prefetch prefetch;
	struct pool opening, compressing;
};

void supply_start(struct supply *supply, const struct assembly *assembly, const struct waves *waves,
		  bool with_docs);
/* Waits for the packages of the next wave, adds them to @out, and sorts that by name. */
MUST_CHECK bool supply_take(struct supply *supply, const struct wave *wave, struct debs *out,
			    struct error *err);
void supply_release(struct supply *supply);
