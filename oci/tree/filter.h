/*
 * Finding the few files whose bytes pass a test, such as those that hold a secret. The answers are
 * cached for each stored blob, so a build reads only what is new to it.
 */
#pragma once

#include "oci/tree/content.h"

struct content_filter {
	/* Part of the cache key. It ends in a number, which must change whenever an answer would.
	 */
	const char *name;
	/* The answer may depend on all that tree_entry_hash() covers, and on nothing else. */
	bool (*test)(void *context, const struct tree_entry *file, bool *passes, struct error *err);
	void *context;

	const struct store *store;
	unsigned jobs;
	bool ignore_cache;
};

/* Gives those of the regular @files that pass, in their order. */
MUST_CHECK bool content_filter_run(struct arena *arena, const struct content_filter *filter,
				   const struct entries *files, struct entries *out,
				   struct error *err);
