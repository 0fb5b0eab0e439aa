#include "mirrors/registry/referrers.h"

#include "mirrors/registry/client.h"
#include "mirrors/registry/pages.h"

#include <stdatomic.h>

#define MAX_LISTED 10000
#define RECORD_ID_LEN 32

const char *referrers_index_tag(struct arena *arena, const struct digest *subject)
{
	return arena_printf(arena, "sha256-%s", digest_hex(subject).text);
}

static const char *record_tag_prefix(struct arena *arena, const struct digest *subject)
{
	return arena_printf(arena, "%s" RECORD_TAG_INFIX, referrers_index_tag(arena, subject));
}

const char *referrers_record_tag(struct arena *arena, const struct digest *subject,
				 const struct digest *record)
{
	return arena_printf(arena, "%s%.*s", record_tag_prefix(arena, subject), RECORD_ID_LEN,
			    digest_hex(record).text);
}

bool listing_has(const struct listing *listing, const struct descriptor *referrer)
{
	return map_get(&listing->digests, digest_hex(&referrer->blob.digest).text);
}

bool listing_add(struct listing *listing, const struct descriptor *referrer, struct error *err)
{
	struct arena *arena = listing->arena;
	const struct digest *digest = &referrer->blob.digest;

	if (map_add(arena, &listing->digests, arena_strdup(arena, digest_hex(digest).text)))
		vec_push(arena, &listing->found, *referrer);
	map_add(arena, &listing->tags, referrers_record_tag(arena, listing->subject, digest));
	return listing->found.len <= MAX_LISTED ||
	       fail(err, FAULT_INPUT, "there are more than %d referrers", MAX_LISTED);
}

static bool add_index(struct listing *listing, struct str text, struct error *err)
{
	struct descriptors listed = { 0 };
	AUTO_JSON index = NULL;

	if (!json_parse(text, &index, err) ||
	    (!cJSON_IsNull(json_get(index, "manifests")) &&
	     !descriptors_parse(listing->arena, index, "manifests", &listed, err)))
		return fail_within(err, "the referrers of %s", digest_name(listing->subject).text);
	vec_each (referrer, &listed)
		if (!listing_add(listing, referrer, err))
			return false;
	return true;
}

/* The specification says 404, but not every registry does. Quay's 400 is for an unknown subject. */
static bool means_no_api(long status)
{
	return status == 400 || status == 404 || status == 405 || status == 406 || status == 501;
}

bool listing_add_from_api(struct listing *listing, struct error *err)
{
	const char *path =
		arena_printf(listing->arena, "referrers/%s", digest_name(listing->subject).text);
	struct pages pages = { 0 };

	if (!registry_read_pages(listing->arena, listing->registry, path, "list referrers", &pages,
				 err))
		return false;
	if (!pages.len)
		return means_no_api(pages.refusal.status) ||
		       registry_refuse(listing->registry, &pages.refusal, "list referrers", err);
	if (pages.len == 1 && !pages.items->len)
		return true;
	listing->has_api = true;
	vec_each (page, &pages)
		if (!add_index(listing, *page, err))
			return false;
	if (listing->found.len)
		listing->registry->lists_referrers = true;
	return true;
}

bool listing_add_from_index(struct listing *listing, struct error *err)
{
	const char *tag = referrers_index_tag(listing->arena, listing->subject);
	struct descriptor index;
	struct str text;

	if (!registry_get_manifest(listing->arena, listing->registry, tag, &index, &text, err))
		return false;
	if (!digest_is_set(&index.blob.digest))
		return true;
	/* `cosign copy` puts the image itself there, and that may be an index too. */
	if (descriptor_is_manifest(&index) || digest_eq(&index.blob.digest, listing->subject)) {
		listing->index = INDEX_DISPLACED;
		return true;
	}
	listing->index = INDEX_PRESENT;
	return add_index(listing, text, err);
}

/* A tag may be listed while it is still being written, so it is given a moment. */
static bool read_listed_tag(struct listing *listing, const char *tag, struct descriptor *out,
			    struct str *text, struct error *err)
{
	for (unsigned attempt = 1;; attempt++) {
		if (!registry_get_manifest(listing->arena, listing->registry, tag, out, text, err))
			return false;
		if (digest_is_set(&out->blob.digest) || listing->dangling ||
		    attempt == REGISTRY_ATTEMPTS)
			return true;
		registry_pause(attempt);
	}
}

static bool add_tagged_record(struct listing *listing, const char *tag, struct error *err)
{
	struct arena *arena = listing->arena;
	AUTO_JSON manifest = NULL;
	struct descriptor record;
	struct str text;

	if (!read_listed_tag(listing, tag, &record, &text, err))
		return false;
	/* The tag's name holds the record's digest, so another manifest under it hides that one. */
	if (!streq(tag, referrers_record_tag(arena, listing->subject, &record.blob.digest))) {
		listing->dangling = tag;
		return true;
	}
	if (!json_parse(text, &manifest, err))
		return false;
	record.artifact_type = arena_strdup(
		arena, json_text(manifest, "artifactType")
			       ?: json_text(json_get(manifest, "config"), "mediaType"));
	pairs_from_json(arena, json_get(manifest, "annotations"), &record.annotations);
	return listing_add(listing, &record, err);
}

/* Where the API answers, the right to list tags is not needed. A new repository has no list. */
static bool accept_no_tags(const struct listing *listing, const struct http_response *refusal,
			   struct error *err)
{
	if (listing->has_api || (refusal->status == 404 && listing->index == INDEX_ABSENT))
		return true;
	if (refusal->status != 404)
		return registry_refuse(listing->registry, refusal, "list the tags", err);
	if (!atomic_exchange(&listing->registry->has_warned_of_tags, true))
		report(listing->registry->settings.reporter, REPORT_WARNING,
		       "%s does not list its tags, so an attestation that its index lost cannot be "
		       "found",
		       listing->registry->repository.name);
	return true;
}

bool listing_add_from_tags(struct listing *listing, struct error *err)
{
	const char *prefix = record_tag_prefix(listing->arena, listing->subject);
	struct http_response refusal;
	struct strings tags = { 0 };

	if (!registry_record_tags(listing->arena, listing->registry, prefix, &tags, &refusal, err))
		return false;
	if (refusal.status)
		return accept_no_tags(listing, &refusal, err);
	vec_each (tag, &tags)
		if (!map_get(&listing->tags, *tag) && !add_tagged_record(listing, *tag, err))
			return false;
	return true;
}

static bool find_all(struct listing *listing, struct error *err)
{
	struct registry *registry = listing->registry;

	if (!listing_add_from_api(listing, err))
		return false;
	bool api_lists_some = listing->found.len;

	if (!listing_add_from_index(listing, err))
		return false;
	if (listing->index == INDEX_DISPLACED && !api_lists_some &&
	    !atomic_exchange(&registry->has_warned_of_index, true))
		report(registry->settings.reporter, REPORT_WARNING,
		       "%s:%s holds an image where its evidence should be listed, as after `cosign "
		       "copy`; `imgbuild push` mends that",
		       registry->repository.name,
		       referrers_index_tag(listing->arena, listing->subject));
	if (listing->has_api && registry->lists_referrers && listing->index == INDEX_ABSENT)
		return true;
	if (!listing_add_from_tags(listing, err))
		return false;
	if (!listing->dangling)
		return true;
	fail(err, FAULT_REJECTED, "the attestation under the tag %s is missing", listing->dangling);
	return fail_hint(
		err, "push it again, or delete the tag if the attestation was removed on purpose");
}

bool registry_referrers(struct arena *arena, struct repository *self, const struct digest *subject,
			struct descriptors *out, struct error *err)
{
	struct listing listing = { .arena = arena,
				   .registry = (struct registry *)self,
				   .subject = subject };

	if (!find_all(&listing, err))
		return fail_within(err, "%s", self->name);
	vec_each (referrer, &listing.found)
		vec_push(arena, out, *referrer);
	return true;
}
