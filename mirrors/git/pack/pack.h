/*
 * A pack whose bytes depend only on the objects that were asked for, however the forge has packed
 * them and whatever it has gained since. Locks pin these bytes, so they may never change.
 */
#pragma once

#include "base/memory/map.h"
#include "mirrors/fetch.h"
#include "mirrors/git/protocol.h"

struct git_pack_wanted {
	const char *url;	/* of the repository, as mirrors_match_url() takes it */
	struct strings objects; /* sorted ids of commits and tags */
	uint64_t depth;		/* of history beneath each, or zero for all */
	struct git_refs tags;	/* an annotated one is added if its commit is in the pack */
};

struct git_pack {
	struct blob blob;	 /* in the store */
	struct strings objects;	 /* with those tags: asking for these gives the same pack */
	struct strings boundary; /* the commits whose parents the depth cut off */
	struct map commits;	 /* a set of ids */
};

/* Thread-safe. */
MUST_CHECK bool git_pack_fetch(struct arena *arena, const struct fetcher *fetcher,
			       const struct git_pack_wanted *wanted, struct git_pack *out,
			       struct error *err);
