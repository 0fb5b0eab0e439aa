#include "mirrors/registry/attach.h"

#include "base/pool.h"
#include "mirrors/registry/client.h"
#include "mirrors/registry/referrers.h"

#define WRITERS 6
#define INDEX_ROUNDS 8

struct attachment {
	struct registry *registry;
	const struct store *store;
	const struct descriptors *manifests;
	const struct digest *subject;
};

static struct listing new_listing(struct arena *arena, const struct attachment *attachment)
{
	return (struct listing){ .arena = arena,
				 .registry = attachment->registry,
				 .subject = attachment->subject };
}

/* The first of the attachment's manifests that @listing lacks, or NULL. */
static const struct descriptor *find_unlisted(const struct attachment *attachment,
					      const struct listing *listing)
{
	vec_each (manifest, attachment->manifests)
		if (!listing_has(listing, manifest))
			return manifest;
	return NULL;
}

static bool put_by_digest(void *context, size_t index, struct error *err)
{
	const struct attachment *attachment = context;
	const struct descriptor *manifest = &attachment->manifests->items[index];

	return registry_put_stored(attachment->registry, attachment->store, manifest,
				   digest_name(&manifest->blob.digest).text, err);
}

static bool put_by_tag(void *context, size_t index, struct error *err)
{
	const struct attachment *attachment = context;
	const struct descriptor *manifest = &attachment->manifests->items[index];
	AUTO(arena) scratch = { 0 };

	return registry_put_stored(
		attachment->registry, attachment->store, manifest,
		referrers_record_tag(&scratch, attachment->subject, &manifest->blob.digest), err);
}

static bool put_each(struct attachment *attachment, pool_task *put, struct error *err)
{
	size_t count = attachment->manifests->len;

	return pool_run(count > 1 ? WRITERS : 1, count, put, attachment, err);
}

/* The records have their own tags, so only other tools depend on an index that cannot change. */
static bool put_index(const struct listing *listing, bool *is_immutable, struct error *err)
{
	const char *tag = referrers_index_tag(listing->arena, listing->subject);
	AUTO_JSON index = descriptors_to_index(&listing->found);
	struct registry *registry = listing->registry;

	if (registry_put_manifest(registry, tag, MEDIA_INDEX, json_print(listing->arena, index),
				  err))
		return true;
	*is_immutable = streq(err->reason, REASON_IMMUTABLE);
	if (!*is_immutable)
		return false;
	error_release(err);
	return true;
}

/*
 * Other tools read only the index. After writing it, every writer compares it with the records'
 * own tags, so the last one of a race leaves it complete. Each round also reads back the last.
 */
static bool complete_index(const struct attachment *attachment, const struct listing *from_api,
			   struct error *err)
{
	bool is_immutable = false;

	for (int round = 0;; round++) {
		AUTO(arena) scratch = { 0 };
		struct listing listing = new_listing(&scratch, attachment);
		bool is_last = is_immutable || round == INDEX_ROUNDS;

		listing.has_api = from_api->has_api;
		if (!listing_add_from_index(&listing, err))
			return false;
		size_t indexed = listing.found.len;

		/* Added first, they need not be fetched by their tags; but then nothing is proved.
		 */
		vec_each (manifest, attachment->manifests)
			if (!is_last && !listing_add(&listing, manifest, err))
				return false;
		if (!listing_add_from_tags(&listing, err))
			return false;
		const struct descriptor *lost = find_unlisted(attachment, &listing);

		if (lost)
			return fail(err, FAULT_UNAVAILABLE,
				    "the registry took the attestation %s, but does not list it",
				    digest_name(&lost->blob.digest).text);
		if (listing.found.len == indexed)
			return true;
		if (is_last) {
			report(attachment->registry->settings.reporter, REPORT_WARNING,
			       "cannot update %s:%s, so cosign and oras will miss the new "
			       "attestations; "
			       "exempt sha256-* from rules that make tags immutable",
			       attachment->registry->repository.name,
			       referrers_index_tag(&scratch, attachment->subject));
			return true;
		}
		if (!put_index(&listing, &is_immutable, err))
			return false;
	}
}

/* The header OCI-Subject is no guide: some send it without the API, and some the reverse. */
static bool attach(struct attachment *attachment, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct listing from_api = new_listing(&scratch, attachment);

	if (!put_each(attachment, put_by_digest, err) || !listing_add_from_api(&from_api, err))
		return false;
	if (!find_unlisted(attachment, &from_api))
		return true;
	return put_each(attachment, put_by_tag, err) && complete_index(attachment, &from_api, err);
}

bool registry_attach(struct repository *self, const struct store *store,
		     const struct descriptors *manifests, const struct digest *subject,
		     struct error *err)
{
	struct attachment attachment = { .registry = (struct registry *)self,
					 .store = store,
					 .manifests = manifests,
					 .subject = subject };

	return attach(&attachment, err) || fail_within(err, "%s", self->name);
}
