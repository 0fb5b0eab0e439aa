#include "builder/cache.h"

#include "base/pool.h"
#include "base/store/claim.h"
#include "base/store/remote.h"
#include "oci/tree/content.h"
#include "oci/tree/listing.h"

static void note_hit(struct cache *cache, const struct cache_entry *entry, const char *source)
{
	strings_push(cache->arena, &cache->hits, arena_strdup(cache->arena, entry->label));
	report(cache->reporter, REPORT_DETAIL, "%s: from the %s", entry->label, source);
}

static void offer(const struct store *store, const struct cache_entry *entry)
{
	AUTO(arena) scratch = { 0 };
	AUTO(buf) body = { 0 };

	if (!store->remote)
		return;
	listing_encode(&entry->result, &body);
	store_offer(store, &(struct remote_record){
				   .label = entry->label,
				   .key = entry->key,
				   .body = buf_str(&body),
				   .blobs = content_sources(&scratch, &entry->result.written) });
}

/* This and the next each leave in @misses only what they did not find. */
static void take_local(struct arena *arena, struct cache *cache, struct cache_misses *misses)
{
	size_t kept = 0;

	vec_each (entry, misses) {
		if (!listing_load(arena, cache->store, &(*entry)->key, &(*entry)->result)) {
			misses->items[kept++] = *entry;
			continue;
		}
		note_hit(cache, *entry, "cache");
		offer(cache->store, *entry);
	}
	misses->len = kept;
}

struct lookups {
	const struct store *store;
	const struct cache_misses *misses;
	struct arena *arenas;
	bool *is_found;
};

static bool look_up(void *context, size_t index, struct error *err UNUSED)
{
	const struct lookups *job = context;
	struct cache_entry *entry = job->misses->items[index];
	struct arena *arena = &job->arenas[index];
	struct digests deferred;
	struct str body;

	job->is_found[index] =
		store_load_remote(arena, job->store, entry->label, &entry->key, &body) &&
		listing_decode(arena, body, &entry->result, &deferred);
	if (!job->is_found[index])
		entry->result = (struct tree_changes){ 0 };
	return true;
}

static bool take_remote(struct arena *arena, struct cache *cache, struct cache_misses *misses,
			struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct lookups job = { .store = cache->store,
			       .misses = misses,
			       .arenas = arena_array(&scratch, struct arena, misses->len),
			       .is_found = arena_array(&scratch, bool, misses->len) };
	size_t kept = 0;

	if (!pool_run(REMOTE_LOOKUPS_AT_ONCE, misses->len, look_up, &job, err))
		return false;
	for (size_t i = 0; i < misses->len; i++) {
		arena_adopt(arena, &job.arenas[i]);
		if (job.is_found[i])
			note_hit(cache, misses->items[i], "registry cache");
		else
			misses->items[kept++] = misses->items[i];
	}
	misses->len = kept;
	return true;
}

/* Whoever had claimed one of them has left its result by the time that the claim is ours. */
static void claim_misses(struct arena *arena, struct cache *cache, struct cache_misses *misses,
			 struct store_claim *claim)
{
	AUTO(arena) scratch = { 0 };
	struct digests keys = { 0 };

	vec_each (entry, misses)
		vec_push(&scratch, &keys, (*entry)->key);
	store_claim_take(claim, cache->store, &keys, cache->reporter, misses->items[0]->label);
	take_local(arena, cache, misses);
}

static bool produce_misses(const struct store *store, const struct cache_misses *misses,
			   cache_producer *produce, void *context, struct error *err)
{
	size_t remote_hits = store_remote_hits(store);

	if (!produce(context, misses, err))
		return false;
	bool is_own = store_remote_hits(store) == remote_hits;

	vec_each (entry, misses) {
		if (is_own && !listing_save(store, &(*entry)->key, &(*entry)->result, err))
			return false;
		offer(store, *entry);
	}
	return true;
}

bool cache_get(struct arena *arena, struct cache *cache, struct cache_entry *entries, size_t count,
	       cache_producer *produce, void *context, struct error *err)
{
	struct cache_misses misses = { 0 };
	AUTO(store_claim) claim = { 0 };
	AUTO(arena) scratch = { 0 };

	for (struct cache_entry *entry = entries; entry < entries + count; entry++)
		vec_push(&scratch, &misses, entry);
	if (!cache->is_ignored) {
		take_local(arena, cache, &misses);
		if (cache->store->remote && !take_remote(arena, cache, &misses, err))
			return false;
		if (misses.len)
			claim_misses(arena, cache, &misses, &claim);
	}
	return !misses.len || produce_misses(cache->store, &misses, produce, context, err);
}
