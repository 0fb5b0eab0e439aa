/*
 * Referrers in a registry.
 *
 * One that lacks the referrers API keeps them in an index under the tag sha256-HEX. Nothing
 * makes updating that index atomic, so each record also gets a tag of its own,
 * sha256-HEX.record-ID, and readers take the union.
 */
#include "mirrors/registry/referrers.h"
#include "base/memory/map.h"
#include "mirrors/registry/client.h"

#define TAGS_PATH "tags/list?n=1000" /* the largest page that every registry allows */
#define MAX_PAGES 1000
#define MAX_REFERRERS 10000
#define RECORD_ID_LEN 32
#define INDEX_ROUNDS 8

static const char *index_tag(struct arena *arena, const struct digest *subject)
{
	return arena_printf(arena, "sha256-%s", digest_hex(subject).text);
}

static const char *record_tag_prefix(struct arena *arena, const struct digest *subject)
{
	return arena_printf(arena, "%s.record-", index_tag(arena, subject));
}

static const char *record_tag(struct arena *arena, const struct digest *subject,
			      const struct digest *record)
{
	return arena_printf(arena, "%s%.*s", record_tag_prefix(arena, subject), RECORD_ID_LEN,
			    digest_hex(record).text);
}

const char *registry_next_link(struct arena *arena, const struct http_response *response)
{
	vec_each (header, &response->headers) {
		struct str rest = str_from(*header), target, parameters;

		if (!str_eat_prefix(&rest, "link="))
			continue;
		for (struct str link; str_next(&rest, '<', &link);)
			if (str_cut(link, '>', &target, &parameters) &&
			    str_contains(parameters, "next"))
				return str_dup(arena, target);
	}
	return NULL;
}

struct pages {
	VEC_OF(struct str);
};

/* Yields no page if the list does not exist. One that ends early is an error, never short. */
static bool read_pages(struct arena *arena, struct registry *registry, const char *path,
		       const char *action, struct pages *out, struct error *err)
{
	struct url url = registry->api;
	uint64_t size = 0;

	for (const char *next = path; next;) {
		struct http_response response;

		if (!url_resolve(arena, url.text, next, &url, err) ||
		    !registry_send(arena, registry, &(struct http_request){ .url = url.text },
				   REGISTRY_ATTEMPTS, &response, err))
			return false;
		if (response.status == 404 && !out->len)
			return true;
		if (response.status != 200)
			return registry_refuse(registry, &response, action, err);
		if (out->len == MAX_PAGES || (size += response.body.len) > 256 * MIB)
			return fail(err, FAULT_INPUT, "cannot %s: the list does not end", action);
		vec_push(arena, out, response.body);
		next = registry_next_link(arena, &response);
	}
	return true;
}

/* The referrers of one subject, each once. */
struct referrers {
	struct arena *arena;
	struct registry *registry;
	const struct digest *subject;
	struct descriptors found;
	struct map digests, tags;
};

static bool add(struct referrers *referrers, const struct descriptor *referrer, struct error *err)
{
	struct arena *arena = referrers->arena;
	const struct digest *digest = &referrer->blob.digest;

	if (map_add(arena, &referrers->digests, arena_strdup(arena, digest_hex(digest).text)))
		vec_push(arena, &referrers->found, *referrer);
	map_add(arena, &referrers->tags, record_tag(arena, referrers->subject, digest));
	return referrers->found.len <= MAX_REFERRERS ||
	       fail(err, FAULT_INPUT, "there are more than %d referrers", MAX_REFERRERS);
}

static bool add_index(struct referrers *referrers, struct str text, struct error *err)
{
	struct descriptors listed = { 0 };
	AUTO_JSON index = NULL;

	if (!json_parse(text, &index, err) ||
	    (!cJSON_IsNull(json_get(index, "manifests")) &&
	     !descriptors_parse(referrers->arena, index, "manifests", &listed, err)))
		return fail_within(err, "the referrers of %s",
				   digest_name(referrers->subject).text);
	vec_each (referrer, &listed)
		if (!add(referrers, referrer, err))
			return false;
	return true;
}

static bool add_fallback_index(struct referrers *referrers, struct error *err)
{
	struct descriptor index;
	struct str text;

	if (!registry_get_manifest(referrers->arena, referrers->registry,
				   index_tag(referrers->arena, referrers->subject), &index, &text,
				   err))
		return false;
	return !digest_is_set(&index.blob.digest) || add_index(referrers, text, err);
}

static bool add_tagged_record(struct referrers *referrers, const char *tag, struct error *err)
{
	struct arena *arena = referrers->arena;
	AUTO_JSON manifest = NULL;
	struct descriptor record;
	struct str text;

	if (!registry_get_manifest(arena, referrers->registry, tag, &record, &text, err))
		return false;
	if (!digest_is_set(&record.blob.digest)) /* listed while it is still being written */
		return true;
	if (!json_parse(text, &manifest, err))
		return false;
	record.artifact_type = arena_strdup(
		arena, json_text(manifest, "artifactType")
			       ?: json_text(json_get(manifest, "config"), "mediaType"));
	pairs_from_json(arena, json_get(manifest, "annotations"), &record.annotations);
	return add(referrers, &record, err);
}

static bool add_tagged_records(struct referrers *referrers, struct error *err)
{
	const char *prefix = record_tag_prefix(referrers->arena, referrers->subject);
	AUTO(arena) scratch = { 0 };
	struct pages pages = { 0 };

	if (!read_pages(&scratch, referrers->registry, TAGS_PATH, "list the tags", &pages, err))
		return false;
	vec_each (page, &pages) {
		struct strings tags = { 0 };
		AUTO_JSON list = NULL;

		if (!json_parse(*page, &list, err))
			return fail_within(err, "the list of tags");
		json_copy_strings(&scratch, json_get(list, "tags"), &tags);
		vec_each (tag, &tags)
			if (starts_with(*tag, prefix) && reference_is_tag(*tag) &&
			    !map_get(&referrers->tags, *tag) &&
			    !add_tagged_record(referrers, *tag, err))
				return false;
	}
	return true;
}

static bool find_all(struct referrers *referrers, struct error *err)
{
	const char *path = arena_printf(referrers->arena, "referrers/%s",
					digest_name(referrers->subject).text);
	struct pages pages = { 0 };

	if (!read_pages(referrers->arena, referrers->registry, path, "list referrers", &pages, err))
		return false;
	vec_each (page, &pages)
		if (!add_index(referrers, *page, err))
			return false;
	return pages.len ||
	       (add_fallback_index(referrers, err) && add_tagged_records(referrers, err));
}

bool registry_referrers(struct arena *arena, struct repository *self, const struct digest *subject,
			struct descriptors *out, struct error *err)
{
	struct referrers referrers = { arena, (struct registry *)self, subject };

	if (!find_all(&referrers, err))
		return fail_within(err, "%s", self->name);
	vec_each (referrer, &referrers.found)
		vec_push(arena, out, *referrer);
	return true;
}

/*
 * Other tools read only the index. After writing it, every writer compares it with the records'
 * own tags, so the last one of a race leaves it complete.
 */
static bool complete_index(struct registry *registry, const struct descriptor *added,
			   const struct digest *subject, struct error *err)
{
	for (int round = 0; round < INDEX_ROUNDS; round++) {
		AUTO(arena) scratch = { 0 };
		struct referrers referrers = { &scratch, registry, subject };
		struct http_response response;

		if (!add_fallback_index(&referrers, err))
			return false;
		size_t indexed = referrers.found.len;

		if ((round > 0 && !add_tagged_records(&referrers, err)) ||
		    !add(&referrers, added, err))
			return false;
		if (referrers.found.len == indexed)
			break;
		AUTO_JSON index = descriptors_to_index(&referrers.found);

		if (!registry_put_manifest(&scratch, registry, index_tag(&scratch, subject),
					   MEDIA_INDEX, json_print(&scratch, index), &response,
					   err))
			return false;
	}
	return true;
}

bool registry_attach(struct repository *self, const struct store *store,
		     const struct descriptor *what, const struct digest *subject, struct error *err)
{
	struct registry *registry = (struct registry *)self;
	const struct digest *digest = &what->blob.digest;
	AUTO(arena) scratch = { 0 };
	struct http_response response;
	struct str bytes;

	if (!store_read(&scratch, store, digest, DOCUMENT_MAX_SIZE, &bytes, err) ||
	    !registry_put_manifest(&scratch, registry, digest_name(digest).text, what->media_type,
				   bytes, &response, err))
		return fail_within(err, "%s", self->name);
	if (http_header(&response, "oci-subject"))
		return true;
	return (registry_put_manifest(&scratch, registry, record_tag(&scratch, subject, digest),
				      what->media_type, bytes, &response, err) &&
		complete_index(registry, what, subject, err)) ||
	       fail_within(err, "%s", self->name);
}
