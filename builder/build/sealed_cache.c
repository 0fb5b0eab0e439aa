#include "builder/build/sealed_cache.h"

#include "base/product.h"

/* The number must change whenever an envelope or the list of origins would. */
#define KEY_NAME "sealed attestation, " IMGBUILD_VERSION " 1"

bool sealed_cache_key(const struct statement_identity *statement, const struct key *key,
		      struct digest *out)
{
	AUTO(hasher) hasher = { 0 };

	if (key && (key->program || key->keyless))
		return false;
	hasher_add_text(&hasher, KEY_NAME);
	hasher_add_digest(&hasher, key ? &key->fingerprint : &(struct digest){ 0 });
	hasher_add_text(&hasher, statement->name);
	hasher_add_digest(&hasher, &statement->subject->blob.digest);
	hasher_add_text(&hasher, statement->type);
	hasher_add_digest(&hasher, &statement->predicate);
	*out = hasher_finish(&hasher);
	return true;
}

static bool take_blob(struct arena *arena, const struct store *store, const cJSON *record,
		      const char *name, struct descriptor *out)
{
	AUTO(error) malformed = { 0 };

	return descriptor_parse(arena, json_get(record, name), out, &malformed) &&
	       store_has(store, &out->blob.digest);
}

bool sealed_cache_load(struct arena *arena, const struct store *store, const struct digest *key,
		       struct sealed_record *out)
{
	AUTO(error) malformed = { 0 };
	AUTO_JSON record = NULL;
	struct str text;

	return store_load_record(arena, store, key, &text) &&
	       json_parse(text, &record, &malformed) &&
	       json_need_digest(record, "subject", &out->subject, &malformed) &&
	       take_blob(arena, store, record, "config", &out->config) &&
	       take_blob(arena, store, record, "layer", &out->layer) &&
	       take_blob(arena, store, record, "manifest", &out->manifest);
}

bool sealed_cache_save(const struct store *store, const struct digest *key,
		       const struct sealed_record *record, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO_JSON json = JSON_OBJECT({ "subject", json_digest(&record->subject) },
				     { "config", descriptor_to_json(&record->config) },
				     { "layer", descriptor_to_json(&record->layer) },
				     { "manifest", descriptor_to_json(&record->manifest) });

	return store_save_record(store, key, json_print(&scratch, json), err);
}
