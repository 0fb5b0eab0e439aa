/* What reading and publishing share. */
#pragma once

#include "base/memory/map.h"
#include "builder/registry_cache/entry.h"
#include "builder/registry_cache/payload.h"
#include "builder/registry_cache/registry_cache.h"

#include <pthread.h>
#include <stdatomic.h>

struct cache_source {
	struct repository *repository;
	atomic_bool is_down;
};

/* A blob that a trusted entry names. */
struct known_blob {
	struct registry_cache *cache;
	struct repository *repository;
	struct shipped_blob blob;
};

struct offer {
	const char *label;
	struct digest key, about;
	struct blob body;
	struct digests blobs;
	bool are_compressed;
};

struct registry_cache {
	struct store_remote remote;
	struct registry_cache_options options;
	struct cache_source *sources; /* one for each of the options' */
	atomic_bool has_failed;	      /* to give a blob; no entry is read after that */
	bool is_unwritable;

	pthread_mutex_t mutex; /* for the rest */
	struct arena *arena;
	struct map known_blobs; /* by their plain digests */
	struct map published;	/* keys */

	/* Since registry_cache_begin(). */
	struct arena *build_arena;
	struct reused_entries reused;
	VEC(struct offer) offers;
	struct map excerpts; /* `struct excerpts`, by their source */
};

/* Leaves @manifest unset if @from has no such entry, and fails if it cannot be trusted. */
MUST_CHECK bool cache_entry_read(struct arena *arena, struct repository *from,
				 const struct store *store, const struct digest *key,
				 const struct key *signer, struct digest *manifest,
				 struct cache_statement *out, struct error *err);
