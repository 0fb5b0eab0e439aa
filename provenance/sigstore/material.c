#include "provenance/sigstore/material.h"

#include "base/text/encoding.h"
#include "base/text/pairs.h"
#include "base/text/units.h"

#define ANNOTATION_CERTIFICATE "dev.sigstore.cosign/certificate"
#define ANNOTATION_LOG_ENTRY "dev.sigstore.cosign/bundle"
#define ANNOTATION_TIMESTAMP "dev.sigstore.cosign/rfc3161timestamp"

#define MAX_CHAIN 10
#define MAX_WITNESSES 32 /* log entries, and timestamps */
#define MAX_PROOF_HASHES 64

static bool parse_version(const cJSON *bundle, struct verification_material *out, struct error *err)
{
	struct str version = str_from(json_text(bundle, "mediaType"));

	if (!str_eat_prefix(&version, MEDIA_BUNDLE_FAMILY))
		return fail(err, FAULT_INPUT, "it is not a Sigstore bundle");
	out->needs_proof = !str_is(version, "+json;version=0.1");
	if (!out->needs_proof ||
	    strings_contain(&STRINGS("+json;version=0.2", "+json;version=0.3", ".v0.3+json"),
			    version.ptr))
		return true;
	return fail(err, FAULT_INPUT, "the bundle's version is unknown: %.100s",
		    json_text(bundle, "mediaType"));
}

/* The first is the signer's. The others are never used: the chain comes from the trusted root. */
static bool add_certificate(struct arena *arena, struct str der, struct verification_material *out,
			    struct error *err)
{
	AUTO_CERTIFICATE certificate = NULL;

	if (!certificate_parse(der, &certificate, err))
		return false;
	if (!out->certificate.len) {
		out->certificate = der;
		if (!certificate_read_claims(arena, certificate, &out->claims, err))
			return false;
	}
	return !certificate_is_root(certificate) ||
	       fail(err, FAULT_INPUT, "the bundle brings its own root certificate");
}

static bool parse_certificates(struct arena *arena, const cJSON *material,
			       struct verification_material *out, struct error *err)
{
	const cJSON *single = protobuf_get(material, "certificate");
	const cJSON *chain = protobuf_get(material, "x509CertificateChain"), *list;
	struct str der;

	out->has_certificate = single || chain;
	if (single && chain)
		return fail(err, FAULT_INPUT, "the bundle has both a certificate and a chain");
	if (single)
		return protobuf_bytes(arena, single, "rawBytes", &der, err) &&
		       add_certificate(arena, der, out, err);
	if (!protobuf_list(chain, "certificates", MAX_CHAIN, &list, err))
		return false;
	json_each (item, list)
		if (!protobuf_bytes(arena, item, "rawBytes", &der, err) ||
		    !add_certificate(arena, der, out, err))
			return false;
	return !chain || out->certificate.len ||
	       fail(err, FAULT_INPUT, "the bundle's certificate chain is empty");
}

static bool parse_proof(struct arena *arena, const cJSON *json, struct inclusion_proof *out,
			struct error *err)
{
	const cJSON *hashes;
	struct str hash;

	if (!protobuf_uint(json, "logIndex", &out->index, err) ||
	    !protobuf_uint(json, "treeSize", &out->tree_size, err) ||
	    !protobuf_bytes(arena, json, "rootHash", &out->root_hash, err) ||
	    !protobuf_list(json, "hashes", MAX_PROOF_HASHES, &hashes, err))
		return false;
	json_each (item, hashes) {
		if (!base64_decode(arena, str_from(cJSON_GetStringValue(item)), &hash) ||
		    hash.len != sizeof(struct digest))
			return fail(err, FAULT_INPUT,
				    "a hash of the proof is no SHA-256 in base64");
		vec_push(arena, &out->hashes, hash);
	}
	out->checkpoint =
		str_from(arena_strdup(arena, json_text(json_get(json, "checkpoint"), "envelope")));
	return true;
}

static bool parse_position(const cJSON *json, struct log_entry *out, struct error *err)
{
	if (!protobuf_uint(json, "logIndex", &out->index, err) ||
	    !protobuf_uint(json, "integratedTime", &out->time, err))
		return false;
	return out->time <= LATEST_TIME ||
	       fail(err, FAULT_INPUT, "\"integratedTime\" is past the year 9999");
}

static bool parse_entry(struct arena *arena, const cJSON *json, struct log_entry *out,
			struct error *err)
{
	const cJSON *kind = json_get(json, "kindVersion");
	const cJSON *promise = protobuf_get(json, "inclusionPromise");
	const cJSON *proof = protobuf_get(json, "inclusionProof");

	*out = (struct log_entry){ .kind = arena_strdup(arena, json_text(kind, "kind") ?: ""),
				   .version = arena_strdup(arena, json_text(kind, "version")) };
	if (!parse_position(json, out, err) ||
	    !protobuf_bytes(arena, json_get(json, "logId"), "keyId", &out->log_id, err) ||
	    !protobuf_bytes(arena, json, "canonicalizedBody", &out->body, err))
		return false;
	if (promise && !protobuf_bytes(arena, promise, "signedEntryTimestamp", &out->promise, err))
		return false;
	return !proof || parse_proof(arena, proof, &out->proof, err);
}

static bool parse_witnesses(struct arena *arena, const cJSON *material,
			    struct verification_material *out, struct error *err)
{
	const cJSON *entries, *timestamps;
	struct log_entry entry;
	struct str der;

	if (!protobuf_list(material, "tlogEntries", MAX_WITNESSES, &entries, err) ||
	    !protobuf_list(json_get(material, "timestampVerificationData"), "rfc3161Timestamps",
			   MAX_WITNESSES, &timestamps, err))
		return false;
	json_each (item, entries) {
		if (!parse_entry(arena, item, &entry, err))
			return fail_within(err, "the log entry");
		vec_push(arena, &out->entries, entry);
	}
	json_each (item, timestamps) {
		if (!protobuf_bytes(arena, item, "signedTimestamp", &der, err))
			return false;
		vec_push(arena, &out->timestamps, der);
	}
	return true;
}

struct verification_material material_of_bundle(struct arena *arena, const cJSON *bundle)
{
	const cJSON *json = json_get(bundle, "verificationMaterial");
	struct verification_material material = { 0 };
	AUTO(error) err = { 0 };

	if (!parse_certificates(arena, json, &material, &err) ||
	    !parse_version(bundle, &material, &err) ||
	    !parse_witnesses(arena, json, &material, &err))
		material.problem = arena_strdup(arena, err.message);
	return material;
}

static bool parse_annotated_entry(struct arena *arena, struct str text,
				  struct verification_material *out, struct error *err)
{
	struct digest *log_id = arena_new(arena, struct digest);
	struct log_entry entry = { .log_id = digest_bytes(log_id) };
	AUTO_JSON json = NULL;

	if (!json_parse(text, &json, err))
		return false;
	const cJSON *payload = json_get(json, "Payload");

	if (!parse_position(payload, &entry, err) ||
	    !protobuf_bytes(arena, payload, "body", &entry.body, err) ||
	    !protobuf_bytes(arena, json, "SignedEntryTimestamp", &entry.promise, err))
		return false;
	if (!digest_parse_hex(str_from(json_text(payload, "logID")), log_id))
		return fail(err, FAULT_INPUT, "\"logID\" is not a SHA-256");
	vec_push(arena, &out->entries, entry);
	return true;
}

static bool parse_annotated_timestamp(struct arena *arena, struct str text,
				      struct verification_material *out, struct error *err)
{
	AUTO_JSON json = NULL;
	struct str der;

	if (!json_parse(text, &json, err) ||
	    !protobuf_bytes(arena, json, "SignedRFC3161Timestamp", &der, err))
		return false;
	vec_push(arena, &out->timestamps, der);
	return true;
}

static bool parse_annotations(struct arena *arena, const struct strings *annotations,
			      struct verification_material *out, struct error *err)
{
	const struct str pem = str_from(pairs_get(annotations, ANNOTATION_CERTIFICATE));
	const struct str entry = str_from(pairs_get(annotations, ANNOTATION_LOG_ENTRY));
	const struct str timestamp = str_from(pairs_get(annotations, ANNOTATION_TIMESTAMP));
	struct str der;

	out->has_certificate = pem.len;
	if (pem.len && !pem_decode(arena, pem, &der))
		return fail(err, FAULT_INPUT, "the certificate is not PEM");
	if (pem.len && !add_certificate(arena, der, out, err))
		return false;
	if (entry.len && !parse_annotated_entry(arena, entry, out, err))
		return fail_within(err, "the log entry");
	if (timestamp.len && !parse_annotated_timestamp(arena, timestamp, out, err))
		return fail_within(err, "the timestamp");
	return true;
}

struct verification_material material_of_annotations(struct arena *arena,
						     const struct strings *annotations,
						     const struct digest *layer)
{
	struct verification_material material = { .envelope = *layer };
	AUTO(error) err = { 0 };

	if (!parse_annotations(arena, annotations, &material, &err))
		material.problem = arena_strdup(arena, err.message);
	return material;
}
