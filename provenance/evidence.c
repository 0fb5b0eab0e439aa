/* Writing evidence. evidence_list.c reads it. */
#include "provenance/evidence.h"

#define ANNOTATION_SIGNED_TYPE "dev.sigstore.bundle.predicateType"
#define ANNOTATION_BARE_TYPE "in-toto.io/predicate-type"
/* Marks a record that was added after the build, though of a type that builds write. */
#define ANNOTATION_ADDED "imgbuild.added"

/* How a statement is to be attached. */
struct signing {
	const struct key *key;		 /* or NULL */
	const struct verifiers *trusted; /* of which one must accept the signature, or NULL */
	bool is_added;			 /* after the build */
};

static bool require_trusted(const struct verifiers *trusted, struct str bundle, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct envelope envelope;
	struct signer signer;

	return (envelope_parse(&scratch, bundle, &envelope, err) &&
		verifiers_check(&scratch, trusted, &envelope, &signer, err)) ||
	       fail_within(err, "the policy would not trust the new attestation");
}

static bool store_layer(const struct store *store, const cJSON *statement,
			const struct signing *signing, struct descriptor *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str text = json_print(&scratch, statement);

	*out = (struct descriptor){ .media_type = signing->key ? MEDIA_BUNDLE : MEDIA_STATEMENT };
	if (signing->key && !envelope_seal(&scratch, signing->key, text, &text, err))
		return false;
	if (signing->trusted && !require_trusted(signing->trusted, text, err))
		return false;
	return store_put(store, text, &out->blob, err);
}

static struct strings annotate(struct arena *arena, const char *predicate_type, bool is_signed)
{
	struct strings pairs = { 0 };

	if (is_signed)
		strings_push(arena, &pairs, "dev.sigstore.bundle.content=dsse-envelope");
	strings_pushf(arena, &pairs, "%s=%s",
		      is_signed ? ANNOTATION_SIGNED_TYPE : ANNOTATION_BARE_TYPE, predicate_type);
	return pairs;
}

/* No signature covers it. */
static const char *claimed_type(const struct descriptor *manifest)
{
	return pairs_get(&manifest->annotations, ANNOTATION_SIGNED_TYPE)
		       ?: pairs_get(&manifest->annotations, ANNOTATION_BARE_TYPE);
}

static bool builds_write(const char *predicate_type)
{
	return strings_contain(&STRINGS(PREDICATE_SIGNATURE, PREDICATE_PROVENANCE,
					PREDICATE_SOURCES, PREDICATE_SPDX, PREDICATE_CYCLONEDX,
					PREDICATE_ORIGINS),
			       predicate_type);
}

bool evidence_is_from_build(const struct descriptor *manifest)
{
	return builds_write(claimed_type(manifest)) &&
	       !pairs_get(&manifest->annotations, ANNOTATION_ADDED);
}

static bool seal(struct arena *arena, const struct store *store, const struct descriptor *subject,
		 const cJSON *statement, const struct signing *signing, struct sealed_record *out,
		 struct error *err)
{
	const struct descriptor bare_subject = { .media_type = subject->media_type,
						 .blob = subject->blob };
	AUTO_JSON nothing = cJSON_CreateObject();
	struct strings annotations =
		annotate(arena, json_text(statement, "predicateType"), signing->key);

	if (signing->is_added && builds_write(json_text(statement, "predicateType")))
		strings_push(arena, &annotations, ANNOTATION_ADDED "=true");
	if (!descriptor_of_json(store, nothing, MEDIA_EMPTY, &out->config, err) ||
	    !store_layer(store, statement, signing, &out->layer, err))
		return false;
	AUTO_JSON document = JSON_OBJECT({ "schemaVersion", json_int(2) },
					 { "mediaType", json_string(MEDIA_MANIFEST) },
					 { "artifactType", json_string(out->layer.media_type) },
					 { "config", descriptor_to_json(&out->config) },
					 { "layers", JSON_ARRAY(descriptor_to_json(&out->layer)) },
					 { "subject", descriptor_to_json(&bare_subject) },
					 { "annotations", pairs_to_json(&annotations) });

	if (!descriptor_of_json(store, document, MEDIA_MANIFEST, &out->manifest, err))
		return false;
	out->manifest.artifact_type = out->layer.media_type;
	out->manifest.annotations = annotations;
	out->subject = subject->blob.digest;
	return true;
}

bool evidence_seal(struct arena *arena, const struct store *store, const struct descriptor *subject,
		   const cJSON *statement, const struct key *key, struct sealed_record *out,
		   struct error *err)
{
	return seal(arena, store, subject, statement, &(struct signing){ .key = key }, out, err);
}

bool evidence_attach_sealed(struct repository *repository, const struct store *store,
			    const struct sealed_record *records, size_t count, struct error *err)
{
	struct descriptors manifests = { 0 };
	AUTO(arena) scratch = { 0 };

	for (const struct sealed_record *record = records; record < records + count; record++) {
		if (!repository->ops->write(repository, store, &record->config, err) ||
		    !repository->ops->write(repository, store, &record->layer, err))
			return false;
		vec_push(&scratch, &manifests, record->manifest);
	}
	return repository_attach(repository, store, &manifests, &records->subject, err);
}

static bool attach(struct repository *repository, const struct store *store,
		   const struct descriptor *subject, const cJSON *statement,
		   const struct signing *signing, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct sealed_record record;

	return seal(&scratch, store, subject, statement, signing, &record, err) &&
	       evidence_attach_sealed(repository, store, &record, 1, err);
}

bool evidence_attach(struct repository *repository, const struct store *store,
		     const struct descriptor *subject, const cJSON *statement,
		     const struct key *key, struct error *err)
{
	return attach(repository, store, subject, statement, &(struct signing){ .key = key }, err);
}

bool evidence_add(struct repository *repository, const struct store *store,
		  const struct descriptor *subject, const cJSON *statement, const struct key *key,
		  struct error *err)
{
	return attach(repository, store, subject, statement,
		      &(struct signing){ .key = key, .is_added = true }, err);
}

bool evidence_attest(struct repository *repository, const struct store *store,
		     const struct descriptor *subject, const char *name, const char *predicate_type,
		     const cJSON *predicate, const struct key *key, struct error *err)
{
	return evidence_attest_as(repository, store, subject, name, predicate_type, predicate, key,
				  NULL, err);
}

bool evidence_attest_as(struct repository *repository, const struct store *store,
			const struct descriptor *subject, const char *name,
			const char *predicate_type, const cJSON *predicate, const struct key *key,
			const struct verifiers *trusted, struct error *err)
{
	struct subject named = { .name = name, .digest = subject->blob.digest };
	AUTO_JSON statement = statement_document(&(struct subjects){ .items = &named, .len = 1 },
						 predicate_type, predicate);

	return attach(repository, store, subject, statement,
		      &(struct signing){ .key = key, .trusted = trusted }, err);
}
