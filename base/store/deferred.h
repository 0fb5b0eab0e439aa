/*
 * Blobs that the store lacks but can get. Each is fetched when it is first opened, so a build pays
 * only for the bytes that it reads. All functions but store_forget_deferred() are thread-safe.
 */
#pragma once

#include "base/digest.h"
#include "base/memory/vec.h"

struct store;

struct digests {
	VEC_OF(struct digest);
};

/* Puts @blob in the store, unless it has come there meanwhile. */
typedef bool blob_fetcher(const void *context, const struct blob *blob, struct error *err);

/*
 * For a blob that the store lacks. Keeps a copy of the @context_size bytes at @context. The first
 * way to get a blob stays.
 */
void store_defer(const struct store *store, const struct blob *blob, blob_fetcher *fetch,
		 const void *context, size_t context_size);
/* True from then until it is fetched. @size may be NULL. */
bool store_is_deferred(const struct store *store, const struct digest *digest, uint64_t *size);

/* Both do nothing for a blob that is not deferred. The second fetches several at once. */
MUST_CHECK bool store_fetch_deferred(const struct store *store, const struct digest *digest,
				     struct error *err);
MUST_CHECK bool store_fetch_all_deferred(const struct store *store, const struct digests *digests,
					 struct error *err);

void store_forget_deferred(const struct store *store);

/* For the store itself. */
struct deferred_blobs *deferred_blobs_new(struct arena *arena);
