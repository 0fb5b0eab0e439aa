/*
 * The cache in a registry, as the store's remote. An entry is used only if a trusted key signed it
 * for that very work. Whatever goes wrong here is a warning, and costs the build only time.
 */
#pragma once

#include "base/report.h"
#include "oci/image/repository.h"
#include "provenance/signing/key.h"
#include "provenance/slsa.h"

struct registry_cache_options {
	struct store *store;
	struct reporter *reporter;
	VEC(struct repository *) from;
	VEC(const struct key *) trusted;
	struct repository *to; /* or NULL */
	const struct key *signer;
};

/* Makes it the store's remote. It lives as long as @arena, and borrows from @options. */
struct registry_cache *registry_cache_attach(struct arena *arena,
					     const struct registry_cache_options *options);

/* Forgets what the build before used and offered. No build may be running. */
void registry_cache_begin(struct registry_cache *cache);

/* Those since registry_cache_begin(), in the order of their use. Empty if the store has no remote.
 */
struct reused_entries registry_cache_reused(struct arena *arena, const struct store *store);

/*
 * True once a blob of a trusted entry could not be fetched. What was built on such entries must
 * then be dropped, and built again; from then on the cache has no hits.
 */
bool registry_cache_has_failed(const struct registry_cache *cache);
/* The repository that holds @layer, if an entry named it; else NULL. */
const struct repository *registry_cache_origin(const struct store *store,
					       const struct digest *layer);

/* Writes what was offered since registry_cache_begin(), unless it is there already. */
void registry_cache_publish(struct registry_cache *cache);
