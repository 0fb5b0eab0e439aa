/* --cache-from, --cache-to and the keys that go with them. */
#pragma once

#include "builder/registry_cache/registry_cache.h"
#include "cli/app.h"

#define CACHE_MAX_KEYS 8

struct cache_flags {
	struct strings from, keys;
	const char *to, *signing_key;
};

/* Start it zeroed. */
struct cache_keys {
	struct key signer; /* unset if there is none */
	struct key trusted[CACHE_MAX_KEYS];
	size_t trusted_count;
};

/* Checks the flags and loads their keys, without the network. @build_key may be NULL. */
MUST_CHECK bool cache_flags_prepare(struct app *app, const struct cache_flags *flags,
				    const struct key *build_key, struct cache_keys *out,
				    struct error *err);
void cache_keys_release(struct cache_keys *keys);

/* Attaches the cache to the open store. Yields NULL if the flags name none. */
MUST_CHECK bool cache_flags_open(struct app *app, const struct cache_flags *flags,
				 const struct cache_keys *keys, struct registry_cache **out,
				 struct error *err);
