#include "provenance/evidence.h"

#define MEDIA_STATEMENT "application/vnd.in-toto+json"
#define MAX_RECORD_SIZE (256 * MIB)

bool evidence_attach(struct repository *repository, const struct store *store,
		     const struct descriptor *subject, const cJSON *statement, struct error *err)
{
	const struct descriptor bare_subject = { subject->media_type, subject->blob };
	AUTO_JSON nothing = cJSON_CreateObject();
	AUTO(arena) scratch = { 0 };
	struct descriptor config, layer, manifest;
	struct strings annotations = { 0 };

	if (!descriptor_of_json(store, nothing, MEDIA_EMPTY, &config, err) ||
	    !descriptor_of_json(store, statement, MEDIA_STATEMENT, &layer, err))
		return false;
	strings_pushf(&scratch, &annotations, "in-toto.io/predicate-type=%s",
		      json_text(statement, "predicateType"));
	AUTO_JSON document = JSON_OBJECT({ "schemaVersion", json_int(2) },
					 { "mediaType", json_string(MEDIA_MANIFEST) },
					 { "artifactType", json_string(layer.media_type) },
					 { "config", descriptor_to_json(&config) },
					 { "layers", JSON_ARRAY(descriptor_to_json(&layer)) },
					 { "subject", descriptor_to_json(&bare_subject) },
					 { "annotations", pairs_to_json(&annotations) });

	if (!descriptor_of_json(store, document, MEDIA_MANIFEST, &manifest, err))
		return false;
	manifest.artifact_type = layer.media_type;
	manifest.annotations = annotations;
	return repository->ops->write(repository, store, &config, err) &&
	       repository->ops->write(repository, store, &layer, err) &&
	       repository->ops->attach(repository, store, &manifest, &subject->blob.digest, err);
}

static bool read_record(struct arena *arena, struct repository *repository,
			const struct descriptor *referrer, struct records *out, struct error *err)
{
	struct record record = { .manifest = *referrer };
	struct descriptors layers = { 0 };
	AUTO_JSON manifest = NULL;
	AUTO_JSON statement = NULL;
	const char *type;

	if (!repository_read_json(repository, referrer, &manifest, err) ||
	    !descriptors_parse(arena, manifest, "layers", &layers, err))
		return false;
	if (layers.len != 1 || !streq(layers.items->media_type, MEDIA_STATEMENT))
		return true;
	if (!repository_read(arena, repository, layers.items, MAX_RECORD_SIZE, &record.statement,
			     err) ||
	    !json_parse(record.statement, &statement, err) ||
	    !json_need_text(statement, "predicateType", &type, err))
		return false;
	record.predicate_type = arena_strdup(arena, type);
	vec_push(arena, out, record);
	return true;
}

static int compare_records(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return strcmp(a->predicate_type, b->predicate_type)
		       ?: memcmp(&a->manifest.blob.digest, &b->manifest.blob.digest,
				 sizeof(struct digest));
}

bool evidence_list(struct arena *arena, struct repository *repository, const struct digest *subject,
		   struct records *out, struct error *err)
{
	struct descriptors referrers = { 0 };

	*out = (struct records){ 0 };
	if (!repository->ops->referrers(arena, repository, subject, &referrers, err))
		return false;
	vec_each (referrer, &referrers)
		if (!read_record(arena, repository, referrer, out, err))
			return fail_within(err, "evidence %s",
					   digest_name(&referrer->blob.digest).text);
	vec_sort(out, compare_records);
	return true;
}

const struct record *evidence_find(const struct records *records, const char *predicate_type)
{
	vec_each (record, records)
		if (streq(record->predicate_type, predicate_type))
			return record;
	return NULL;
}
