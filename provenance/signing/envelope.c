#include "provenance/signing/envelope.h"

#include "base/text/encoding.h"
#include "provenance/sigstore/keyless.h"

#define MAX_SIGNATURES 16

/* DSSE's pre-authentication encoding, which puts the payload's type under the signature. */
static void put_signed_message(struct buf *out, const char *type, struct str payload)
{
	buf_printf(out, "DSSEv1 %zu %s %zu ", strlen(type), type, payload.len);
	buf_put_str(out, payload);
}

static bool seal_keyless(struct arena *arena, const struct keyless *keyless, struct str statement,
			 struct str *bundle, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct envelope envelope;

	if (!keyless_sign(arena, keyless, statement, bundle, err))
		return false;
	if (!envelope_parse(&scratch, *bundle, &envelope, err))
		return fail_within(err, "cosign's bundle");
	if (envelope.material.problem)
		return fail(err, FAULT_SYSTEM, "cosign's bundle: %s", envelope.material.problem);
	if (!envelope.material.has_certificate || !str_eq(envelope.payload, statement))
		return fail(err, FAULT_SYSTEM,
			    "cosign did not sign our statement under a certificate");
	if (envelope.material.entries.len || envelope.material.timestamps.len)
		return true;
	fail(err, FAULT_INPUT, "the signature has no trusted time, so nothing could verify it");
	return fail_hint(err,
			 "name a timestamp authority or a transparency log in --signing-config");
}

bool envelope_seal(struct arena *arena, const struct key *key, struct str statement,
		   struct str *bundle, struct error *err)
{
	const struct str fingerprint = digest_bytes(&key->fingerprint);
	AUTO(arena) scratch = { 0 };
	AUTO(buf) text = { 0 };
	struct str signature;

	if (key->keyless)
		return seal_keyless(arena, key->keyless, statement, bundle, err);
	/* One buffer serves both, since statements are large. */
	buf_reserve(&text, statement.len / 3 * 4 + KIB);
	put_signed_message(&text, MEDIA_STATEMENT, statement);
	if (!key_sign(&scratch, key, buf_str(&text), &signature, err))
		return false;
	buf_truncate(&text, 0);
	/* Base64 needs no escaping. There is no "keyid", since cosign refuses most values. */
	buf_printf(&text,
		   "{\"mediaType\":\"" MEDIA_BUNDLE "\","
		   "\"verificationMaterial\":{\"publicKey\":{\"hint\":\"%s\"}},"
		   "\"dsseEnvelope\":{\"payloadType\":\"" MEDIA_STATEMENT "\","
		   "\"signatures\":[{\"sig\":\"%s\"}],\"payload\":\"",
		   base64_encode(&scratch, fingerprint), base64_encode(&scratch, signature));
	base64_append(&text, statement);
	buf_puts(&text, "\"}}");
	*bundle = buf_hand_over(arena, &text);
	return true;
}

static bool parse_dsse(struct arena *arena, const cJSON *dsse, struct envelope *out,
		       struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str payload, signature;
	const cJSON *signatures;
	const char *type;

	if (!json_need_text(dsse, "payloadType", &type, err) ||
	    !protobuf_bytes(&scratch, dsse, "payload", &payload, err) ||
	    !json_need_array(dsse, "signatures", &signatures, err))
		return false;
	json_each (item, signatures) {
		if (out->signatures.len == MAX_SIGNATURES)
			return fail(err, FAULT_INPUT, "it has over %d signatures", MAX_SIGNATURES);
		if (!protobuf_bytes(arena, item, "sig", &signature, err))
			return false;
		vec_push(arena, &out->signatures, signature);
	}
	AUTO(buf) message = { 0 };

	put_signed_message(&message, type, payload);
	out->message = buf_hand_over(arena, &message);
	out->content = str_skip(out->message, out->message.len - payload.len);
	if (streq(type, MEDIA_STATEMENT))
		out->payload = out->content;
	return true;
}

static bool parse_detached(struct arena *arena, const cJSON *json, struct envelope *out,
			   struct error *err)
{
	const cJSON *hash = protobuf_get(json, "messageDigest");
	struct str signature;

	out->is_detached = true;
	if (!protobuf_bytes(arena, json, "signature", &signature, err))
		return false;
	vec_push(arena, &out->signatures, signature);
	if (hash && !protobuf_hash_kind(json_text(hash, "algorithm"), &out->hash_kind))
		return fail(err, FAULT_INPUT, "its digest is not SHA-256, -384 or -512");
	return !hash || protobuf_bytes(arena, hash, "digest", &out->hash, err);
}

bool envelope_parse(struct arena *arena, struct str text, struct envelope *out, struct error *err)
{
	AUTO_JSON document = NULL;
	struct str hint;

	*out = (struct envelope){ 0 };
	if (!json_parse(text, &document, err))
		return false;
	const cJSON *material = json_get(document, "verificationMaterial");
	const cJSON *public_key = json_get(material, "publicKey");
	const cJSON *detached = json_get(document, "messageSignature");
	const cJSON *dsse = json_get(document, "dsseEnvelope");

	out->material = material_of_bundle(arena, document);
	if (base64_decode(arena, str_from(json_text(public_key, "hint")), &hint) &&
	    hint.len == sizeof(struct digest))
		memcpy(&out->claimed_signer, hint.ptr, hint.len);
	if (detached && dsse)
		return fail(err, FAULT_INPUT, "it has both an envelope and a message signature");
	return detached ? parse_detached(arena, detached, out, err)
			: parse_dsse(arena, dsse ?: document, out, err);
}

bool envelope_is_signed_by(const struct envelope *envelope, const struct key *key)
{
	vec_each (signature, &envelope->signatures)
		if (envelope->is_detached
			    ? key_verify_hash(key, envelope->hash_kind, envelope->hash, *signature)
			    : key_verify(key, envelope->message, *signature))
			return true;
	return false;
}
