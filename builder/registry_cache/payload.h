/*
 * What every reader of an entry fetches: the record, and then excerpts of its blobs. Each item is
 * its length in decimal, a newline and its bytes.
 */
#pragma once

#include "base/store/remote.h"

#define PAYLOAD_MAX_SIZE (512 * MIB)
#define EXCERPT_MAX_SIZE (4 * MIB)

struct excerpts {
	VEC_OF(struct excerpt);
};

/* Leaves out the excerpts that are past 64 MiB in all. */
MUST_CHECK bool payload_write(const struct store *store, const struct blob *record,
			      const struct excerpts *excerpts, struct blob *out, struct error *err);
/* Puts each item in the store, as a blob of its own. */
MUST_CHECK bool payload_unpack(const struct store *store, struct str payload, struct blob *record,
			       struct error *err);
