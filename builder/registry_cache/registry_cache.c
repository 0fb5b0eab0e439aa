/* Reading entries, and collecting what publish.c will write. */
#include "builder/registry_cache/blobs.h"
#include "builder/registry_cache/state.h"
#include "mirrors/registry/registry.h"

bool cache_entry_read(struct arena *arena, struct repository *from, const struct store *store,
		      const struct digest *key, const struct key *signer, struct digest *manifest,
		      struct cache_statement *out, struct error *err)
{
	struct descriptor tagged, bundle;
	struct str text;

	*manifest = (struct digest){ 0 };
	*out = (struct cache_statement){ 0 };
	if (!registry_read_tag(arena, from, cache_entry_tag(arena, key, signer), &tagged, &text,
			       err))
		return false;
	*manifest = tagged.blob.digest;
	if (!digest_is_set(manifest))
		return true;
	return cache_entry_bundle(arena, text, &bundle, err) &&
	       repository_fetch(from, store, &bundle, err) &&
	       store_read(arena, store, &bundle.blob.digest, DOCUMENT_MAX_SIZE, &text, err) &&
	       cache_entry_verify(arena, text, key, signer, out, err);
}

static bool fetch_known(const void *context, const struct blob *blob UNUSED, struct error *err)
{
	const struct known_blob *known = context;

	if (shipped_blob_fetch(known->repository, known->cache->options.store, &known->blob, err))
		return true;
	known->cache->has_failed = true;
	/* No reader may take it for a fault of the file that it wanted. */
	err->fault = FAULT_UNAVAILABLE;
	return false;
}

static void note_hit(struct registry_cache *cache, struct repository *from,
		     const struct cache_statement *statement, struct reused_entry reused)
{
	vec_each (blob, &statement->blobs) {
		const struct known_blob known = { .cache = cache,
						  .repository = from,
						  .blob = *blob };

		if (!store_has(cache->options.store, &blob->plain.digest))
			store_defer(cache->options.store, &blob->plain, fetch_known, &known,
				    sizeof(known));
		pthread_mutex_lock(&cache->mutex);
		if (!map_get_str(&cache->known_blobs, digest_bytes(&blob->plain.digest))) {
			struct known_blob *kept = arena_copy(cache->arena, &known, sizeof(known));

			map_put_str(cache->arena, &cache->known_blobs,
				    digest_bytes(&kept->blob.plain.digest), kept);
		}
		pthread_mutex_unlock(&cache->mutex);
	}
	pthread_mutex_lock(&cache->mutex);
	reused.label = arena_strdup(cache->build_arena, reused.label);
	vec_push(cache->build_arena, &cache->reused, reused);
	pthread_mutex_unlock(&cache->mutex);
}

static bool fetch_payload(struct repository *from, const struct store *store,
			  const struct shipped_blob *payload, struct blob *record,
			  struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str bytes;

	if (payload->plain.size > PAYLOAD_MAX_SIZE)
		return fail(err, FAULT_INPUT, "its payload is too large");
	return shipped_blob_fetch(from, store, payload, err) &&
	       store_read(&scratch, store, &payload->plain.digest, PAYLOAD_MAX_SIZE, &bytes, err) &&
	       payload_unpack(store, bytes, record, err);
}

static bool load_from(struct registry_cache *cache, struct cache_source *source,
		      struct reused_entry wanted, const struct key *signer, struct blob *body)
{
	const struct store *store = cache->options.store;
	struct repository *from = source->repository;
	struct cache_statement statement;
	AUTO(arena) scratch = { 0 };
	AUTO(error) fault = { 0 };

	if (cache_entry_read(&scratch, from, store, &wanted.key, signer, &wanted.manifest,
			     &statement, &fault) &&
	    digest_is_set(&wanted.manifest) &&
	    fetch_payload(from, store, &statement.payload, body, &fault)) {
		wanted.signer = signer->fingerprint;
		note_hit(cache, from, &statement, wanted);
		return true;
	}
	if (!fault.fault)
		return false;
	if (digest_is_set(&wanted.manifest) && fault.fault != FAULT_UNAVAILABLE)
		report(cache->options.reporter, REPORT_WARNING,
		       "not using the entry for \"%s\" in the cache %s: %s", wanted.label,
		       from->name, fault.message);
	else if (!atomic_exchange(&source->is_down, true))
		report(cache->options.reporter, REPORT_WARNING, "building without the cache %s: %s",
		       from->name, fault.message);
	return false;
}

static bool load(struct store_remote *self, const char *label, const struct digest *key,
		 struct blob *body)
{
	struct registry_cache *cache = (struct registry_cache *)self;
	const struct reused_entry wanted = { .label = label, .key = *key };

	for (size_t i = 0; i < cache->options.from.len; i++)
		vec_each (signer, &cache->options.trusted)
			if (!cache->has_failed && !cache->sources[i].is_down &&
			    load_from(cache, &cache->sources[i], wanted, *signer, body))
				return true;
	return false;
}

static void offer(struct store_remote *self, const struct remote_record *record)
{
	struct registry_cache *cache = (struct registry_cache *)self;
	struct offer kept = { .key = record->key,
			      .about = record->about,
			      .are_compressed = record->are_compressed };
	AUTO(error) ignored = { 0 };

	if (!cache->options.to ||
	    !store_put(cache->options.store, record->body, &kept.body, &ignored))
		return;
	pthread_mutex_lock(&cache->mutex);
	kept.label = arena_strdup(cache->build_arena, record->label);
	vec_each (blob, &record->blobs)
		vec_push(cache->build_arena, &kept.blobs, *blob);
	vec_push(cache->build_arena, &cache->offers, kept);
	pthread_mutex_unlock(&cache->mutex);
}

static void note_excerpt(struct store_remote *self, const struct excerpt *excerpt)
{
	struct registry_cache *cache = (struct registry_cache *)self;
	struct arena *arena = cache->build_arena;

	if (!cache->options.to || excerpt->content.size > EXCERPT_MAX_SIZE)
		return;
	pthread_mutex_lock(&cache->mutex);
	struct excerpts *of_source = map_get_str(&cache->excerpts, digest_bytes(&excerpt->source));

	if (!of_source) {
		of_source = arena_new(arena, struct excerpts);
		map_put_str(
			arena, &cache->excerpts,
			digest_bytes(arena_copy(arena, &excerpt->source, sizeof(struct digest))),
			of_source);
	}
	vec_push(arena, of_source, *excerpt);
	pthread_mutex_unlock(&cache->mutex);
}

struct registry_cache *registry_cache_attach(struct arena *arena,
					     const struct registry_cache_options *options)
{
	struct registry_cache *cache = arena_new(arena, struct registry_cache);

	cache->remote.load = load;
	cache->remote.offer = offer;
	cache->remote.note_excerpt = note_excerpt;
	cache->options = *options;
	cache->sources = arena_array(arena, struct cache_source, options->from.len);
	cache->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	cache->arena = arena_new_child(arena);
	cache->build_arena = arena_new_child(arena);
	for (size_t i = 0; i < options->from.len; i++)
		cache->sources[i].repository = options->from.items[i];
	options->store->remote = &cache->remote;
	return cache;
}

void registry_cache_begin(struct registry_cache *cache)
{
	arena_release(cache->build_arena);
	memset(&cache->reused, 0, sizeof(cache->reused));
	memset(&cache->offers, 0, sizeof(cache->offers));
	memset(&cache->excerpts, 0, sizeof(cache->excerpts));
	if (cache->has_failed)
		cache->known_blobs = (struct map){ 0 };
}

struct reused_entries registry_cache_reused(struct arena *arena, const struct store *store)
{
	const struct registry_cache *cache = (const struct registry_cache *)store->remote;
	struct reused_entries copies = { 0 };

	for (size_t i = 0; cache && i < cache->reused.len; i++) {
		vec_push(arena, &copies, cache->reused.items[i]);
		copies.items[i].label = arena_strdup(arena, copies.items[i].label);
	}
	return copies;
}

bool registry_cache_has_failed(const struct registry_cache *cache)
{
	return cache->has_failed;
}

const struct repository *registry_cache_origin(const struct store *store,
					       const struct digest *layer)
{
	const struct registry_cache *cache = (const struct registry_cache *)store->remote;
	const struct known_blob *known =
		cache ? map_get_str(&cache->known_blobs, digest_bytes(layer)) : NULL;

	return known ? known->repository : NULL;
}
