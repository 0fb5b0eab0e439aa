#include "provenance/signing/envelope.h"

#include "base/text/encoding.h"

#define MAX_SIGNATURES 16

/* DSSE's pre-authentication encoding, which puts the payload's type under the signature. */
static struct str signed_message(struct arena *arena, const char *type, struct str payload)
{
	struct str head = str_from(
		arena_printf(arena, "DSSEv1 %zu %s %zu ", strlen(type), type, payload.len));
	char *message = arena_alloc(arena, head.len + payload.len + 1);

	memcpy(mempcpy(message, head.ptr, head.len), payload.ptr, payload.len);
	return (struct str){ message, head.len + payload.len };
}

bool envelope_seal(struct arena *arena, const struct key *key, struct str statement,
		   struct str *bundle, struct error *err)
{
	const struct str fingerprint = { (const char *)&key->fingerprint, sizeof(struct digest) };
	AUTO(arena) scratch = { 0 };
	AUTO(buf) text = { 0 };
	struct str signature;

	if (!key_sign(&scratch, key, signed_message(&scratch, MEDIA_STATEMENT, statement),
		      &signature, err))
		return false;
	/* Base64 needs no escaping. There is no "keyid", since cosign refuses most values. */
	buf_printf(&text,
		   "{\"mediaType\":\"" MEDIA_BUNDLE "\","
		   "\"verificationMaterial\":{\"publicKey\":{\"hint\":\"%s\"}},"
		   "\"dsseEnvelope\":{\"payloadType\":\"" MEDIA_STATEMENT "\","
		   "\"signatures\":[{\"sig\":\"%s\"}],\"payload\":\"",
		   base64_encode(&scratch, fingerprint), base64_encode(&scratch, signature));
	buf_puts(&text, base64_encode(&scratch, statement));
	buf_puts(&text, "\"}}");
	*bundle = buf_keep(arena, &text);
	return true;
}

static bool need_base64(struct arena *arena, const cJSON *object, const char *key, struct str *out,
			struct error *err)
{
	const char *text;

	return json_need_text(object, key, &text, err) &&
	       (base64_decode(arena, str_from(text), out) ||
		fail(err, FAULT_INPUT, "\"%s\" is not base64", key));
}

static bool parse_dsse(struct arena *arena, const cJSON *dsse, struct envelope *out,
		       struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str payload, signature;
	const cJSON *signatures;
	const char *type;

	if (!json_need_text(dsse, "payloadType", &type, err) ||
	    !need_base64(&scratch, dsse, "payload", &payload, err) ||
	    !json_need_array(dsse, "signatures", &signatures, err))
		return false;
	json_each (item, signatures) {
		if (out->signatures.len == MAX_SIGNATURES)
			return fail(err, FAULT_INPUT, "it has over %d signatures", MAX_SIGNATURES);
		if (!need_base64(arena, item, "sig", &signature, err))
			return false;
		vec_push(arena, &out->signatures, signature);
	}
	out->message = signed_message(arena, type, payload);
	if (streq(type, MEDIA_STATEMENT))
		out->payload = str_skip(out->message, out->message.len - payload.len);
	return true;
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

	out->has_certificate =
		json_get(material, "certificate") || json_get(material, "x509CertificateChain");
	if (base64_decode(arena, str_from(json_text(public_key, "hint")), &hint) &&
	    hint.len == sizeof(struct digest))
		memcpy(&out->claimed_signer, hint.ptr, hint.len);
	/* A bundle may instead sign a bare file, which states nothing. */
	return json_get(document, "messageSignature") ||
	       parse_dsse(arena, json_get(document, "dsseEnvelope") ?: document, out, err);
}

bool envelope_is_signed_by(const struct envelope *envelope, const struct key *key)
{
	vec_each (signature, &envelope->signatures)
		if (key_verify(key, envelope->message, *signature))
			return true;
	return false;
}
