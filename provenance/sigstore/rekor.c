#include "provenance/sigstore/rekor.h"

#include "base/text/encoding.h"

/* Every kind of entry comes down to this. */
struct logged {
	enum hash_kind hash_kind;
	struct str hash;
	struct str signature;
	struct digest envelope; /* in place of the signature, in the oldest kind */
	struct str signer;	/* a certificate or a public key, in DER */
};

static bool read_hash_kind(const cJSON *hash, struct logged *out, struct error *err)
{
	return protobuf_hash_kind(json_text(hash, "algorithm"), &out->hash_kind) ||
	       fail(err, FAULT_INPUT, "its hash is not SHA-256, -384 or -512");
}

/* Rekor 1 has hashes in hexadecimal, and signers as base64 of PEM. */
static bool read_v1(struct arena *arena, const cJSON *hash, const cJSON *signer,
		    const char *signer_key, struct logged *out, struct error *err)
{
	const struct str hex = str_from(json_text(hash, "value"));
	char *bytes = arena_alloc(arena, hex.len / 2 + 1);
	struct str pem;

	if (!read_hash_kind(hash, out, err) ||
	    !protobuf_bytes(arena, signer, signer_key, &pem, err))
		return false;
	if (!hex_read(hex, bytes, hex.len / 2))
		return fail(err, FAULT_INPUT, "its hash is not hexadecimal");
	out->hash = (struct str){ bytes, hex.len / 2 };
	return pem_decode(arena, pem, &out->signer) ||
	       fail(err, FAULT_INPUT, "its certificate or key is not PEM");
}

static bool read_v2(struct arena *arena, const cJSON *hash, const cJSON *signature,
		    struct logged *out, struct error *err)
{
	const cJSON *verifier = json_get(signature, "verifier");
	const cJSON *signer =
		json_get(verifier, "x509Certificate") ?: json_get(verifier, "publicKey");

	if (!read_hash_kind(hash, out, err) ||
	    !protobuf_bytes(arena, hash, "digest", &out->hash, err))
		return false;
	return protobuf_bytes(arena, signature, "content", &out->signature, err) &&
	       protobuf_bytes(arena, signer, "rawBytes", &out->signer, err);
}

/* NULL unless there is exactly one, as in the bundle. */
static const cJSON *sole_signature(const cJSON *envelope)
{
	const cJSON *first = json_first(json_get(envelope, "signatures"));

	return first && !first->next ? first : NULL;
}

static bool read_hashedrekord_1(struct arena *arena, const cJSON *spec, struct logged *out,
				struct error *err)
{
	const cJSON *signature = json_get(spec, "signature");

	return read_v1(arena, json_get(json_get(spec, "data"), "hash"),
		       json_get(signature, "publicKey"), "content", out, err) &&
	       protobuf_bytes(arena, signature, "content", &out->signature, err);
}

static bool read_hashedrekord_2(struct arena *arena, const cJSON *spec, struct logged *out,
				struct error *err)
{
	const cJSON *record = json_get(spec, "hashedRekordV002");

	return read_v2(arena, json_get(record, "data"), json_get(record, "signature"), out, err);
}

static bool read_dsse_1(struct arena *arena, const cJSON *spec, struct logged *out,
			struct error *err)
{
	const cJSON *signature = sole_signature(spec);

	return read_v1(arena, json_get(spec, "payloadHash"), signature, "verifier", out, err) &&
	       protobuf_bytes(arena, signature, "signature", &out->signature, err);
}

static bool read_dsse_2(struct arena *arena, const cJSON *spec, struct logged *out,
			struct error *err)
{
	const cJSON *record = json_get(spec, "dsseV002");

	return read_v2(arena, json_get(record, "payloadHash"), sole_signature(record), out, err);
}

static bool read_intoto_1(struct arena *arena, const cJSON *spec, struct logged *out,
			  struct error *err)
{
	const cJSON *content = json_get(spec, "content");

	if (!digest_parse_hex(str_from(json_text(json_get(content, "hash"), "value")),
			      &out->envelope))
		return fail(err, FAULT_INPUT, "it has no SHA-256 of the envelope");
	return read_v1(arena, json_get(content, "payloadHash"), spec, "publicKey", out, err);
}

static bool read_intoto_2(struct arena *arena, const cJSON *spec, struct logged *out,
			  struct error *err)
{
	const cJSON *content = json_get(spec, "content");
	const cJSON *signature = sole_signature(json_get(content, "envelope"));
	struct str encoded;

	if (!read_v1(arena, json_get(content, "payloadHash"), signature, "publicKey", out, err) ||
	    !protobuf_bytes(arena, signature, "sig", &encoded, err))
		return false;
	/* Rekor encodes the envelope's own base64 once more. */
	if (!base64_decode(arena, encoded, &out->signature))
		out->signature = encoded;
	return true;
}

struct entry_kind {
	const char *name, *version;
	bool (*read)(struct arena *arena, const cJSON *spec, struct logged *out, struct error *err);
	bool hashes_payload; /* of an envelope, rather than all that was signed */
};

static const struct entry_kind kinds[] = {
	{ .name = "hashedrekord", .version = "0.0.1", .read = read_hashedrekord_1 },
	{ .name = "hashedrekord", .version = "0.0.2", .read = read_hashedrekord_2 },
	{ .name = "dsse", .version = "0.0.1", .read = read_dsse_1, .hashes_payload = true },
	{ .name = "dsse", .version = "0.0.2", .read = read_dsse_2, .hashes_payload = true },
	{ .name = "intoto", .version = "0.0.1", .read = read_intoto_1, .hashes_payload = true },
	{ .name = "intoto", .version = "0.0.2", .read = read_intoto_2, .hashes_payload = true },
};

static bool find_kind(const struct log_entry *entry, const cJSON *body,
		      const struct entry_kind **out, struct error *err)
{
	const char *name = json_text(body, "kind"), *version = json_text(body, "apiVersion");

	if (entry->kind && (!streq(entry->kind, name) || !streq(entry->version, version)))
		return fail(err, FAULT_REJECTED, "its body is of another kind than it says");
	for (*out = kinds; *out < kinds + ARRAY_LEN(kinds); ++*out)
		if (streq((*out)->name, name) && streq((*out)->version, version))
			return true;
	return fail(err, FAULT_REJECTED, "its kind is unknown: %.40s %.20s", name ?: "?",
		    version ?: "?");
}

static bool is_same_content(struct arena *arena, const struct entry_kind *kind,
			    const struct logged *logged, const struct envelope *envelope)
{
	if (envelope->is_detached)
		return !kind->hashes_payload && logged->hash_kind == envelope->hash_kind &&
		       str_eq(logged->hash, envelope->hash);
	if (kind->hashes_payload && !envelope->content.ptr)
		return false;
	return str_eq(logged->hash,
		      hash_of(arena, logged->hash_kind,
			      kind->hashes_payload ? envelope->content : envelope->message));
}

static bool is_same_signature(const struct logged *logged, const struct envelope *envelope)
{
	if (digest_is_set(&logged->envelope))
		return digest_eq(&logged->envelope, &envelope->material.envelope);
	return str_eq(logged->signature, envelope->signatures.items[0]);
}

static bool is_same_signer(const struct logged *logged, const struct envelope *envelope,
			   const struct key *key)
{
	const struct digest fingerprint = digest_of(logged->signer);

	return envelope->material.has_certificate
		       ? str_eq(logged->signer, envelope->material.certificate)
		       : digest_eq(&fingerprint, &key->fingerprint);
}

bool rekor_check_entry(const struct log_entry *entry, const struct envelope *envelope,
		       const struct key *key, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const struct entry_kind *kind;
	struct logged logged = { 0 };
	AUTO_JSON body = NULL;

	if (!json_parse(entry->body, &body, err) || !find_kind(entry, body, &kind, err) ||
	    !kind->read(&scratch, json_get(body, "spec"), &logged, err))
		return false;
	if (!is_same_content(&scratch, kind, &logged, envelope))
		return fail(err, FAULT_REJECTED, "it records other content");
	if (!is_same_signature(&logged, envelope))
		return fail(err, FAULT_REJECTED, "it records another signature");
	if (!is_same_signer(&logged, envelope, key))
		return fail(err, FAULT_REJECTED, "it records another certificate or key");
	return true;
}
