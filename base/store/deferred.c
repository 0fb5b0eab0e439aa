#include "base/store/deferred.h"

#include "base/memory/map.h"
#include "base/pool.h"
#include "base/store/store.h"

#include <pthread.h>
#include <stdatomic.h>

#define FETCHES_AT_ONCE 8

struct deferral {
	struct blob blob;
	blob_fetcher *fetch;
	const void *context;
	pthread_mutex_t mutex; /* held while it is fetched */
	atomic_bool has_arrived;
};

struct deferred_blobs {
	pthread_mutex_t mutex;
	struct arena *arena;
	struct map by_digest;
	atomic_size_t missing; /* spares the usual build the lock */
};

struct deferred_blobs *deferred_blobs_new(struct arena *arena)
{
	struct deferred_blobs *all = arena_new(arena, struct deferred_blobs);

	all->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	all->arena = arena_new_child(arena);
	return all;
}

void store_defer(const struct store *store, const struct blob *blob, blob_fetcher *fetch,
		 const void *context, size_t context_size)
{
	struct deferred_blobs *all = store->deferred;

	pthread_mutex_lock(&all->mutex);
	if (!map_get_str(&all->by_digest, digest_bytes(&blob->digest))) {
		struct deferral *deferral = arena_new(all->arena, struct deferral);

		deferral->blob = *blob;
		deferral->fetch = fetch;
		deferral->context = arena_copy(all->arena, context, context_size);
		deferral->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
		map_put_str(all->arena, &all->by_digest, digest_bytes(&deferral->blob.digest),
			    deferral);
		all->missing++;
	}
	pthread_mutex_unlock(&all->mutex);
}

static struct deferral *find_missing(const struct store *store, const struct digest *digest)
{
	struct deferred_blobs *all = store->deferred;

	if (!all->missing)
		return NULL;
	pthread_mutex_lock(&all->mutex);
	struct deferral *deferral = map_get_str(&all->by_digest, digest_bytes(digest));

	pthread_mutex_unlock(&all->mutex);
	return deferral && !deferral->has_arrived ? deferral : NULL;
}

bool store_is_deferred(const struct store *store, const struct digest *digest, uint64_t *size)
{
	const struct deferral *deferral = find_missing(store, digest);

	if (deferral && size)
		*size = deferral->blob.size;
	return deferral != NULL;
}

bool store_fetch_deferred(const struct store *store, const struct digest *digest, struct error *err)
{
	struct deferral *deferral = find_missing(store, digest);

	if (!deferral)
		return true;
	pthread_mutex_lock(&deferral->mutex);
	bool is_here =
		deferral->has_arrived || deferral->fetch(deferral->context, &deferral->blob, err);

	if (is_here && !atomic_exchange(&deferral->has_arrived, true))
		store->deferred->missing--;
	pthread_mutex_unlock(&deferral->mutex);
	return is_here;
}

struct fetching {
	const struct store *store;
	struct digests missing;
};

static bool fetch_one(void *context, size_t index, struct error *err)
{
	const struct fetching *job = context;

	return store_fetch_deferred(job->store, &job->missing.items[index], err);
}

bool store_fetch_all_deferred(const struct store *store, const struct digests *digests,
			      struct error *err)
{
	struct fetching job = { .store = store };
	AUTO(arena) scratch = { 0 };
	struct map seen = { 0 };

	vec_each (digest, digests) {
		if (!find_missing(store, digest) || map_get_str(&seen, digest_bytes(digest)))
			continue;
		map_put_str(&scratch, &seen, digest_bytes(digest), digest);
		vec_push(&scratch, &job.missing, *digest);
	}
	return pool_run(FETCHES_AT_ONCE, job.missing.len, fetch_one, &job, err);
}

void store_forget_deferred(const struct store *store)
{
	struct deferred_blobs *all = store->deferred;

	arena_release(all->arena);
	all->by_digest = (struct map){ 0 };
	all->missing = 0;
}
