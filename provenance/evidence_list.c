/* Reading evidence, in each of the shapes that imgbuild and cosign write. */
#include "provenance/evidence.h"

#include "base/pool.h"
#include "base/text/encoding.h"
#include "oci/image/layout.h"

#include <stdatomic.h>

#define MEDIA_SIMPLE_SIGNING "application/vnd.dev.cosign.simplesigning.v1+json"
#define ANNOTATION_SIGNATURE "dev.cosignproject.cosign/signature"
#define ANNOTATION_BUILDKIT_SUBJECT "vnd.docker.reference.digest"

#define MAX_RECORD_SIZE (256 * MIB)
#define MAX_TOTAL_SIZE GIB
#define READERS 8 /* they mostly wait for a registry */

/* One manifest that may hold records, and the thread's own memory for them. */
struct evidence_manifest {
	struct descriptor manifest;
	struct arena arena;
	VEC(struct record) records;
	struct strings unknown;
};

struct reading {
	struct repository *repository;
	VEC(struct evidence_manifest) referrers;
	_Atomic uint64_t total_size;
};

static bool parse_statement(struct arena *arena, struct record *record, struct error *err)
{
	AUTO_JSON statement = NULL;

	return json_parse(record->statement, &statement, err) &&
	       statement_parse(arena, statement, &record->subjects, &record->predicate_type, err);
}

/* cosign 2's image signature, which is put in the words of cosign 3's. */
static bool parse_simple_signing(struct arena *arena, const struct descriptor *layer,
				 struct str text, struct record *record, struct error *err)
{
	AUTO_JSON nothing = cJSON_CreateObject();
	AUTO_JSON payload = NULL;
	struct subject subject = { 0 };
	struct str signature;

	if (!base64_decode(arena, str_from(pairs_get(&layer->annotations, ANNOTATION_SIGNATURE)),
			   &signature))
		return fail(err, FAULT_INPUT, "its signature is not base64");
	record->envelope.message = (struct str){ str_dup(arena, text), text.len };
	vec_push(arena, &record->envelope.signatures, signature);
	if (!json_parse(text, &payload, err) ||
	    !json_need_digest(json_get(json_get(payload, "critical"), "image"),
			      "docker-manifest-digest", &subject.digest, err))
		return false;
	AUTO_JSON statement = statement_document(&(struct subjects){ .items = &subject, .len = 1 },
						 PREDICATE_SIGNATURE, nothing);

	record->statement = json_print(arena, statement);
	return parse_statement(arena, record, err);
}

/* Leaves the predicate type NULL if the layer turns out to hold no statement. */
static bool parse_layer(struct arena *arena, const struct descriptor *layer, struct str text,
			struct record *record, struct error *err)
{
	if (streq(layer->media_type, MEDIA_SIMPLE_SIGNING))
		return parse_simple_signing(arena, layer, text, record, err);
	if (streq(layer->media_type, MEDIA_STATEMENT)) {
		record->statement = (struct str){ str_dup(arena, text), text.len };
		return parse_statement(arena, record, err);
	}
	if (!envelope_parse(arena, text, &record->envelope, err) && !record->envelope.is_detached) {
		record->envelope = (struct envelope){ 0 };
		return false;
	}
	record->statement = record->envelope.payload;
	return !record->statement.len || parse_statement(arena, record, err);
}

static bool may_hold_statement(const char *media_type)
{
	return starts_with(media_type, MEDIA_BUNDLE_FAMILY) ||
	       strings_contain(&STRINGS(MEDIA_STATEMENT, MEDIA_ENVELOPE, MEDIA_SIMPLE_SIGNING),
			       media_type);
}

static bool read_layer(struct reading *reading, struct evidence_manifest *referrer,
		       const struct descriptor *layer, struct error *err)
{
	struct record record = { .manifest = referrer->manifest,
				 .is_signed = !streq(layer->media_type, MEDIA_STATEMENT) };
	AUTO(arena) scratch = { 0 };
	AUTO(error) problem = { 0 };
	struct str text;

	if (atomic_fetch_add(&reading->total_size, layer->blob.size) + layer->blob.size >
	    MAX_TOTAL_SIZE)
		return fail(err, FAULT_INPUT, "the image has over 1 GiB of evidence");
	if (!repository_read(&scratch, reading->repository, layer, MAX_RECORD_SIZE, &text, err))
		return false;
	if (!parse_layer(&referrer->arena, layer, text, &record, &problem))
		record.problem = arena_strdup(&referrer->arena, problem.message);
	if (record.is_signed && !starts_with(layer->media_type, MEDIA_BUNDLE_FAMILY))
		record.envelope.material = material_of_annotations(
			&referrer->arena, &layer->annotations, &layer->blob.digest);
	if (record.problem || record.predicate_type)
		vec_push(&referrer->arena, &referrer->records, record);
	else
		strings_pushf(&referrer->arena, &referrer->unknown,
			      "a %ssignature of something other than an in-toto statement",
			      record.envelope.material.has_certificate ? "keyless " : "");
	return true;
}

static bool read_layers(struct reading *reading, struct evidence_manifest *referrer,
			struct error *err)
{
	struct descriptors layers = { 0 };
	AUTO_JSON manifest = NULL;

	if (!repository_read_json(reading->repository, &referrer->manifest, &manifest, err))
		return false;
	if (json_get(manifest, "layers") &&
	    !descriptors_parse(&referrer->arena, manifest, "layers", &layers, err))
		return false;
	vec_each (layer, &layers)
		if (may_hold_statement(layer->media_type) &&
		    !read_layer(reading, referrer, layer, err))
			return false;
	if (!referrer->records.len && !referrer->unknown.len)
		strings_pushf(&referrer->arena, &referrer->unknown, "an artifact of type %.200s",
			      referrer->manifest.artifact_type
				      ?: layers.len ? layers.items->media_type
						    : referrer->manifest.media_type);
	return true;
}

static bool read_referrer(void *context, size_t index, struct error *err)
{
	struct reading *reading = context;
	struct evidence_manifest *referrer = &reading->referrers.items[index];

	return read_layers(reading, referrer, err) ||
	       fail_within(err, "evidence %.19s",
			   digest_name(&referrer->manifest.blob.digest).text);
}

/* The three places where evidence may be filed, which are asked at once. */
static const char *const cosign_2_suffixes[] = { NULL, "att", "sig" };

struct search {
	struct repository *repository;
	const struct digest *subject;
	struct arena arenas[ARRAY_LEN(cosign_2_suffixes)];
	struct descriptors found[ARRAY_LEN(cosign_2_suffixes)];
};

static bool search_place(void *context, size_t index, struct error *err)
{
	struct search *search = context;
	struct repository *repository = search->repository;
	struct arena *arena = &search->arenas[index];
	struct descriptor manifest;

	if (!cosign_2_suffixes[index])
		return repository->ops->referrers(arena, repository, search->subject,
						  &search->found[index], err);
	const char *tag = arena_printf(arena, "sha256-%s.%s", digest_hex(search->subject).text,
				       cosign_2_suffixes[index]);

	if (!repository_look_up(arena, repository, tag, &manifest, err))
		return false;
	if (digest_is_set(&manifest.blob.digest))
		vec_push(arena, &search->found[index], manifest);
	return true;
}

static bool find_referrers(struct arena *arena, const struct digest *subject,
			   struct reading *reading, struct error *err)
{
	struct search search = { .repository = reading->repository, .subject = subject };
	bool searched = pool_run(reading->repository->is_remote ? READERS : 1,
				 ARRAY_LEN(search.found), search_place, &search, err);

	for (size_t i = 0; i < ARRAY_LEN(search.found); i++) {
		arena_adopt(arena, &search.arenas[i]);
		vec_each (manifest, &search.found[i])
			vec_push(arena, &reading->referrers, { .manifest = *manifest });
	}
	return searched && (reading->referrers.len <= MAX_REFERRERS ||
			    fail(err, FAULT_INPUT, "%s has more than %d referrers",
				 digest_name(subject).text, MAX_REFERRERS));
}

static int compare_records(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return strcmp(a->predicate_type ?: "", b->predicate_type ?: "")
		       ?: memcmp(&a->manifest.blob.digest, &b->manifest.blob.digest,
				 sizeof(struct digest));
}

bool evidence_list(struct arena *arena, struct repository *repository, const struct digest *subject,
		   struct records *out, struct error *err)
{
	AUTO(folder_lock) hold = layout_hold(repository);
	struct reading reading = { .repository = repository };

	*out = (struct records){ 0 };
	if (!find_referrers(arena, subject, &reading, err))
		return false;
	bool all_read = pool_run(READERS, reading.referrers.len, read_referrer, &reading, err);

	vec_each (referrer, &reading.referrers) {
		arena_adopt(arena, &referrer->arena);
		strings_extend(arena, &out->unknown, &referrer->unknown);
		vec_each (record, &referrer->records)
			if (record->problem)
				vec_push(arena, &out->unreadable, *record);
			else
				vec_push(arena, out, *record);
	}
	vec_sort(out, compare_records);
	vec_sort(&out->unreadable, compare_records);
	strings_sort_unique(&out->unknown);
	return all_read;
}

bool evidence_list_in_index(struct arena *arena, struct repository *repository,
			    const struct descriptor *index, struct records *out, struct error *err)
{
	struct descriptors children = { 0 };
	AUTO_JSON document = NULL;

	if (!descriptor_is_index(index))
		return true;
	if (!repository_read_json(repository, index, &document, err) ||
	    !descriptors_parse(arena, document, "manifests", &children, err))
		return false;
	vec_each (child, &children) {
		if (!streq(child->platform, "unknown/unknown"))
			continue;
		strings_push(arena, &out->unknown,
			     pairs_get(&child->annotations, ANNOTATION_BUILDKIT_SUBJECT)
				     ? "a BuildKit attestation in the index, which has no signature"
				     : "an entry of the index for the platform unknown/unknown");
	}
	strings_sort_unique(&out->unknown);
	return true;
}

bool record_has_type(const struct record *record, const char *type)
{
	struct str rest = str_from(record->predicate_type);

	if (!str_eat_prefix(&rest, type))
		return streq(type, PREDICATE_CYCLONEDX) && str_is(rest, PREDICATE_OLD_CYCLONEDX);
	return !rest.len || (starts_with(rest.ptr, "/v") &&
			     (streq(type, PREDICATE_SPDX) || streq(type, PREDICATE_CYCLONEDX)));
}

const struct record *evidence_find(const struct records *records, const char *predicate_type)
{
	vec_each (record, records)
		if (record_has_type(record, predicate_type))
			return record;
	return NULL;
}

bool record_is_about(const struct record *record, const struct digest *subject)
{
	vec_each (named, &record->subjects)
		if (digest_eq(&named->digest, subject))
			return true;
	return false;
}

cJSON *record_predicate(const struct record *record)
{
	/* It passed the strict parser when it was read. */
	AUTO_JSON statement = cJSON_ParseWithLength(record->statement.ptr, record->statement.len);

	return cJSON_DetachItemFromObjectCaseSensitive(statement, "predicate");
}
