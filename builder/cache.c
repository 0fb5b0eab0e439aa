#include "builder/cache.h"

#include "oci/tree/listing.h"

bool cache_get(struct arena *arena, struct cache *cache, struct cache_entry *entries, size_t count,
	       cache_producer *produce, void *context, struct error *err)
{
	struct cache_misses misses = { 0 };
	AUTO(arena) scratch = { 0 };

	for (struct cache_entry *entry = entries; entry < entries + count; entry++) {
		if (cache->is_ignored ||
		    !listing_load(arena, cache->store, &entry->key, &entry->result)) {
			vec_push(&scratch, &misses, entry);
			continue;
		}
		strings_push(cache->arena, &cache->hits, arena_strdup(cache->arena, entry->label));
		report(cache->reporter, REPORT_DETAIL, "%s: from the cache", entry->label);
	}
	if (misses.len && !produce(context, &misses, err))
		return false;
	vec_each (entry, &misses)
		if (!listing_save(cache->store, &(*entry)->key, &(*entry)->result, err))
			return false;
	return true;
}
