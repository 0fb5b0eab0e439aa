/*
 * Vendoring into a registry. Each pinned file is a blob, so it is stored once for any number of
 * locks. Each lock gets a tag that lists its blobs, which keeps the registry from collecting them.
 */
#pragma once

#include "builder/lock/vendor.h"

struct vendored_lock {
	const char *name;
	struct str text;
	struct pins pins;
};

struct vendored_locks {
	VEC_OF(struct vendored_lock);
};

MUST_CHECK bool vendor_to_registry(const struct build_context *ctx,
				   const struct vendored_locks *locks, struct repository *to,
				   struct vendoring *out, struct error *err);
