/*
 * The cache of operations. A result is a list of changes to a tree, so its cost follows what
 * changed. A hit and a miss give the caller the same thing, and only the provenance tells them
 * apart. It looks in the store, then in the store's remote, and then waits for any other build that
 * is working on the same key.
 */
#pragma once

#include "base/report.h"
#include "base/store/store.h"
#include "oci/tree/changes.h"

/* One for each stage that is being built. */
struct cache {
	struct arena *arena;
	const struct store *store;
	struct reporter *reporter;
	bool is_ignored;     /* nothing is read, but results are still saved */
	struct strings hits; /* their labels */
};

struct cache_entry {
	const char *label; /* "run fonts" */
	struct digest key; /* of all that the result depends on */
	void *subject;	   /* the caller's own */
	struct tree_changes result;
};

struct cache_misses {
	VEC_OF(struct cache_entry *);
};

/* Fills in the result of each, in memory that lasts as long as the caller needs it. */
typedef bool cache_producer(void *context, const struct cache_misses *misses, struct error *err);

/*
 * Gives each of @entries its result: from the cache, into @arena, or else from one call of
 * @produce, which may so work on several at once.
 */
MUST_CHECK bool cache_get(struct arena *arena, struct cache *cache, struct cache_entry *entries,
			  size_t count, cache_producer *produce, void *context, struct error *err);
