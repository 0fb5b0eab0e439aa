#include "builder/registry_cache/entry.h"

#include "base/product.h"
#include "provenance/signing/envelope.h"
#include "provenance/statement.h"

#define PREDICATE_CACHE_ENTRY "urn:imgbuild:cache-entry:v1"
#define MEDIA_CACHE_BLOB "application/vnd.imgbuild.cache-blob.v1"

const char *cache_entry_tag(struct arena *arena, const struct digest *key, const struct key *signer)
{
	AUTO(hasher) hasher = { 0 };

	hasher_add_text(&hasher, IMGBUILD_VERSION);
	hasher_add_digest(&hasher, key);
	hasher_add_digest(&hasher, &signer->fingerprint);
	const struct digest name = hasher_finish(&hasher);

	return arena_printf(arena, "cache-%s", digest_hex(&name).text);
}

struct descriptor cache_blob_descriptor(const struct blob *stored)
{
	return (struct descriptor){ .media_type = MEDIA_CACHE_BLOB, .blob = *stored };
}

static cJSON *shipped_to_json(const struct shipped_blob *blob)
{
	return JSON_OBJECT({ "digest", json_digest(&blob->plain.digest) },
			   { "size", json_int(blob->plain.size) },
			   { "storedDigest", json_digest(&blob->stored.digest) },
			   { "storedSize", json_int(blob->stored.size) });
}

static bool shipped_parse(const cJSON *json, struct shipped_blob *out, struct error *err)
{
	return json_need_digest(json, "digest", &out->plain.digest, err) &&
	       json_need_uint(json, "size", &out->plain.size, err) &&
	       json_need_digest(json, "storedDigest", &out->stored.digest, err) &&
	       json_need_uint(json, "storedSize", &out->stored.size, err);
}

static bool sign(const struct store *store, const struct cache_statement *statement,
		 const struct key *signer, struct descriptor *out, struct error *err)
{
	struct subject subject = { .name = statement->label,
				   .digest = statement->payload.plain.digest };
	cJSON *blobs = cJSON_CreateArray();
	AUTO(arena) scratch = { 0 };
	struct str bundle;

	vec_each (blob, &statement->blobs)
		json_append(blobs, shipped_to_json(blob));
	AUTO_JSON predicate = JSON_OBJECT({ "key", json_digest(&statement->key) },
					  { "imgbuild", json_string(IMGBUILD_VERSION) },
					  { "payload", shipped_to_json(&statement->payload) },
					  { "blobs", blobs });
	AUTO_JSON document = statement_document(&(struct subjects){ .items = &subject, .len = 1 },
						PREDICATE_CACHE_ENTRY, predicate);

	*out = (struct descriptor){ .media_type = MEDIA_BUNDLE };
	return envelope_seal(&scratch, signer, json_print(&scratch, document), &bundle, err) &&
	       store_put(store, bundle, &out->blob, err);
}

static cJSON *layer_to_json(const struct shipped_blob *blob)
{
	const struct descriptor layer = cache_blob_descriptor(&blob->stored);

	return descriptor_to_json(&layer);
}

/* The layers are listed only so that the registry's garbage collection keeps them. */
bool cache_entry_compose(const struct store *store, const struct cache_statement *statement,
			 const struct key *signer, struct descriptor *bundle,
			 struct descriptor *manifest, struct error *err)
{
	if (!sign(store, statement, signer, bundle, err))
		return false;
	cJSON *layers = JSON_ARRAY(layer_to_json(&statement->payload));

	vec_each (blob, &statement->blobs)
		json_append(layers, layer_to_json(blob));
	AUTO_JSON document = JSON_OBJECT(
		{ "schemaVersion", json_int(2) }, { "mediaType", json_string(MEDIA_MANIFEST) },
		{ "artifactType", json_string(MEDIA_CACHE_ENTRY) },
		{ "config", descriptor_to_json(bundle) }, { "layers", layers },
		{ "annotations",
		  JSON_OBJECT({ ANNOTATION_TITLE, json_string(statement->label) }) });

	return descriptor_of_json(store, document, MEDIA_MANIFEST, manifest, err);
}

bool cache_entry_bundle(struct arena *arena, struct str manifest, struct descriptor *out,
			struct error *err)
{
	AUTO_JSON json = NULL;

	if (!json_parse(manifest, &json, err) ||
	    !descriptor_parse(arena, json_get(json, "config"), out, err))
		return false;
	if (!streq(out->media_type, MEDIA_BUNDLE))
		return fail(err, FAULT_REJECTED, "it is not signed");
	return out->blob.size <= DOCUMENT_MAX_SIZE ||
	       fail(err, FAULT_INPUT, "its statement is too large");
}

bool cache_statement_parse(struct arena *arena, struct str text, struct cache_statement *out,
			   struct error *err)
{
	struct subjects subjects = { 0 };
	AUTO_JSON document = NULL;
	const cJSON *blobs;
	const char *type;

	*out = (struct cache_statement){ 0 };
	if (!json_parse(text, &document, err) ||
	    !statement_parse(arena, document, &subjects, &type, err))
		return false;
	const cJSON *predicate = json_get(document, "predicate");

	if (!streq(type, PREDICATE_CACHE_ENTRY) || subjects.len != 1)
		return fail(err, FAULT_REJECTED, "what is signed is not a cache entry");
	if (!streq(json_text(predicate, "imgbuild"), IMGBUILD_VERSION))
		return fail(err, FAULT_REJECTED, "another version of imgbuild made it");
	if (!json_need_digest(predicate, "key", &out->key, err) ||
	    !shipped_parse(json_get(predicate, "payload"), &out->payload, err) ||
	    !json_need_array(predicate, "blobs", &blobs, err))
		return false;
	/* `attest --predicate` signs any predicate, but only ever about an image. */
	if (!digest_eq(&subjects.items->digest, &out->payload.plain.digest))
		return fail(err, FAULT_REJECTED, "its subject is not its payload");
	out->label = subjects.items->name;
	json_each (item, blobs) {
		struct shipped_blob blob;

		if (!shipped_parse(item, &blob, err))
			return false;
		vec_push(arena, &out->blobs, blob);
	}
	return true;
}

bool cache_entry_verify(struct arena *arena, struct str bundle, const struct digest *key,
			const struct key *signer, struct cache_statement *out, struct error *err)
{
	struct envelope envelope;

	if (!envelope_parse(arena, bundle, &envelope, err))
		return false;
	if (!envelope_is_signed_by(&envelope, signer))
		return fail(err, FAULT_REJECTED, "it is not signed by %s", signer->name);
	if (!cache_statement_parse(arena, envelope.payload, out, err))
		return false;
	return digest_eq(&out->key, key) ||
	       fail(err, FAULT_REJECTED, "it is the result of other work, \"%s\"",
		    out->label ?: "");
}
