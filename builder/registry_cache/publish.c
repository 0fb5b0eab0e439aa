/*
 * Writing entries. Blobs go first and an entry's tag last, and no two entries share a document, so
 * any number of builds may write at once, and one that is killed leaves nothing half written.
 */
#include "base/pool.h"
#include "base/text/units.h"
#include "builder/registry_cache/blobs.h"
#include "builder/registry_cache/state.h"
#include "mirrors/registry/registry.h"

#define UPLOADS_AT_ONCE 6

struct upload {
	struct shipped_blob blob;
	bool is_compressed;
};

struct publication {
	struct registry_cache *cache;
	VEC(const struct offer *) offers;
	bool *is_there; /* for each of them */
	VEC(struct upload *) uploads;
	struct map uploads_by_digest;
	_Atomic uint64_t sent_size;
};

static void choose_offers(struct arena *arena, struct publication *job)
{
	struct registry_cache *cache = job->cache;
	struct map named = { 0 };

	vec_each (offer, &cache->offers)
		vec_each (blob, &offer->blobs)
			map_put_str(arena, &named, digest_bytes(blob), blob);
	vec_each (offer, &cache->offers) {
		const struct str about = digest_bytes(&offer->about);
		bool is_of_use = !digest_is_set(&offer->about) || map_get_str(&named, about) ||
				 map_get_str(&cache->known_blobs, about);

		if (is_of_use && map_add(cache->arena, &cache->published,
					 arena_strdup(cache->arena, digest_hex(&offer->key).text)))
			vec_push(arena, &job->offers, offer);
	}
}

static bool is_whole(struct repository *repository, const struct cache_statement *statement)
{
	AUTO(error) ignored = { 0 };
	bool is_there = true;

	vec_each (blob, &statement->blobs) {
		const struct descriptor stored = cache_blob_descriptor(&blob->stored);

		if (!repository->ops->holds(repository, NULL, &stored, &is_there, &ignored) ||
		    !is_there)
			return false;
	}
	return true;
}

/* An entry that cannot be used is written again, so the cache mends itself. */
static bool look_for(void *context, size_t index, struct error *err)
{
	const struct publication *job = context;
	const struct registry_cache_options *options = &job->cache->options;
	struct cache_statement statement;
	AUTO(arena) scratch = { 0 };
	struct digest manifest;

	if (cache_entry_read(&scratch, options->to, options->store, &job->offers.items[index]->key,
			     options->signer, &manifest, &statement, err)) {
		job->is_there[index] =
			digest_is_set(&manifest) &&
			(!job->cache->has_failed || is_whole(options->to, &statement));
		return true;
	}
	if (!digest_is_set(&manifest))
		return false;
	error_release(err);
	return true;
}

static void plan_uploads(struct arena *arena, struct publication *job)
{
	size_t kept = 0;

	for (size_t i = 0; i < job->offers.len; i++)
		if (!job->is_there[i])
			job->offers.items[kept++] = job->offers.items[i];
	job->offers.len = kept;
	vec_each (offer, &job->offers) {
		vec_each (digest, &(*offer)->blobs) {
			if (map_get_str(&job->uploads_by_digest, digest_bytes(digest)))
				continue;
			struct upload *upload = arena_new(arena, struct upload);

			upload->blob.plain.digest = *digest;
			upload->is_compressed = (*offer)->are_compressed;
			map_put_str(arena, &job->uploads_by_digest, digest_bytes(digest), upload);
			vec_push(arena, &job->uploads, upload);
		}
	}
}

/* @origin is another cache that holds it, or NULL if the store does. */
static bool send_blob(struct publication *job, struct repository *origin,
		      const struct descriptor *what, struct error *err)
{
	const struct registry_cache_options *options = &job->cache->options;
	bool is_there;

	if (!options->to->ops->holds(options->to, origin, what, &is_there, err))
		return false;
	if (is_there)
		return true;
	job->sent_size += what->blob.size;
	return (!origin || repository_fetch(origin, options->store, what, err)) &&
	       options->to->ops->write(options->to, options->store, what, err);
}

static bool upload_blob(void *context, size_t index, struct error *err)
{
	struct publication *job = context;
	struct upload *upload = job->uploads.items[index];
	const struct digest plain = upload->blob.plain.digest;
	const struct known_blob *known =
		map_get_str(&job->cache->known_blobs, digest_bytes(&plain));

	if (known)
		upload->blob = known->blob;
	else if (!shipped_blob_make(job->cache->options.store, &plain, upload->is_compressed,
				    &upload->blob, err))
		return false;
	const struct descriptor stored = cache_blob_descriptor(&upload->blob.stored);

	return send_blob(job, known ? known->repository : NULL, &stored, err);
}

static int compare_excerpts(const void *a, const void *b)
{
	return memcmp(&((const struct excerpt *)a)->content.digest,
		      &((const struct excerpt *)b)->content.digest, sizeof(struct digest));
}

static struct excerpts excerpts_of(struct arena *arena, const struct registry_cache *cache,
				   const struct offer *offer)
{
	struct excerpts all = { 0 }, distinct = { 0 };

	vec_each (blob, &offer->blobs) {
		const struct excerpts *of_blob = map_get_str(&cache->excerpts, digest_bytes(blob));

		for (size_t i = 0; of_blob && i < of_blob->len; i++)
			vec_push(arena, &all, of_blob->items[i]);
	}
	vec_sort(&all, compare_excerpts);
	vec_each (excerpt, &all)
		if (excerpt == all.items || compare_excerpts(excerpt - 1, excerpt) != 0)
			vec_push(arena, &distinct, *excerpt);
	return distinct;
}

static bool describe(struct arena *arena, const struct publication *job, const struct offer *offer,
		     struct cache_statement *out, struct error *err)
{
	const struct store *store = job->cache->options.store;
	const struct excerpts excerpts = excerpts_of(arena, job->cache, offer);
	struct blob payload;

	*out = (struct cache_statement){ .label = offer->label, .key = offer->key };
	vec_each (digest, &offer->blobs) {
		const struct upload *upload =
			map_get_str(&job->uploads_by_digest, digest_bytes(digest));

		vec_push(arena, &out->blobs, upload->blob);
	}
	return payload_write(store, &offer->body, &excerpts, &payload, err) &&
	       shipped_blob_make(store, &payload.digest, false, &out->payload, err);
}

static bool write_entry(void *context, size_t index, struct error *err)
{
	struct publication *job = context;
	const struct registry_cache_options *options = &job->cache->options;
	const struct offer *offer = job->offers.items[index];
	struct descriptor bundle, manifest;
	struct cache_statement statement;
	AUTO(arena) scratch = { 0 };

	if (!describe(&scratch, job, offer, &statement, err) ||
	    !cache_entry_compose(options->store, &statement, options->signer, &bundle, &manifest,
				 err))
		return false;
	const struct descriptor payload = cache_blob_descriptor(&statement.payload.stored);

	if (!send_blob(job, NULL, &payload, err) || !send_blob(job, NULL, &bundle, err))
		return false;
	if (options->to->ops->tag(options->to, options->store, &manifest,
				  cache_entry_tag(&scratch, &offer->key, options->signer), err))
		return true;
	if (!streq(err->reason, REASON_IMMUTABLE))
		return false;
	error_release(err); /* another build was first */
	return true;
}

static bool publish(struct arena *arena, struct publication *job, struct error *err)
{
	choose_offers(arena, job);
	job->is_there = arena_array(arena, bool, job->offers.len);
	if (!pool_run(UPLOADS_AT_ONCE, job->offers.len, look_for, job, err))
		return false;
	plan_uploads(arena, job);
	return pool_run(UPLOADS_AT_ONCE, job->uploads.len, upload_blob, job, err) &&
	       pool_run(UPLOADS_AT_ONCE, job->offers.len, write_entry, job, err);
}

void registry_cache_publish(struct registry_cache *cache)
{
	struct reporter *reporter = cache->options.reporter;
	struct publication job = { .cache = cache };
	AUTO(arena) scratch = { 0 };
	AUTO(error) fault = { 0 };

	if (!cache->options.to || cache->is_unwritable)
		return;
	AUTO(phase) phase = phase_begin(reporter, "writing the registry cache");

	cache->is_unwritable = !publish(&scratch, &job, &fault);
	if (cache->is_unwritable)
		report(reporter, REPORT_WARNING, "the cache %s is not written: %s",
		       cache->options.to->name, fault.message);
	else if (job.offers.len)
		report(reporter, REPORT_NOTE, "cached %s in %s: %s sent",
		       count_of(&scratch, job.offers.len, "result"), cache->options.to->name,
		       size_format(job.sent_size).text);
}
