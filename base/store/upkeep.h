/* Measuring, trimming and checking a whole store. All of it is safe beside running builds. */
#pragma once

#include "base/memory/vec.h"
#include "base/store/store.h"

struct tally {
	uint64_t count, size;
};

struct store_usage {
	struct tally blobs, records, roots;
	size_t other_processes; /* that have it open */
};

MUST_CHECK bool store_measure(const struct store *store, struct store_usage *out,
			      struct error *err);

struct store_trimming {
	struct tally removed, kept;
};

/*
 * Removes the least recently used files until at most @max_size bytes remain. It spares all
 * that was used since the oldest running process began, as that process may rely on it.
 */
MUST_CHECK bool store_trim(const struct store *store, uint64_t max_size, struct store_trimming *out,
			   struct error *err);

struct store_findings {
	struct tally checked;
	struct strings damaged; /* "blobs/HEX" or "records/HEX"; all are removed */
	bool dropped_records;	/* all of them, as a build may have derived some from the damage */
};

MUST_CHECK bool store_verify(struct arena *arena, const struct store *store, unsigned threads,
			     struct store_findings *out, struct error *err);
