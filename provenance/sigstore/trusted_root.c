#include "provenance/sigstore/trusted_root.h"

#include "base/text/text.h"
#include "base/text/units.h"
#include "provenance/sigstore/protobuf.h"

#define MEDIA_FAMILY "application/vnd.dev.sigstore.trustedroot"
#define MAX_SIZE (4 * MIB)
#define MAX_SERVICES 256
#define MAX_CHAIN 10

static bool parse_period(const cJSON *owner, struct period *out, struct error *err)
{
	const cJSON *range = json_get(owner, "validFor");

	out->end = LATEST_TIME;
	if (!json_need_time(range, "start", &out->start, err) ||
	    (protobuf_get(range, "end") && !json_need_time(range, "end", &out->end, err)))
		return fail_within(err, "\"validFor\"");
	return true;
}

static bool parse_log(struct arena *arena, const cJSON *json, struct trusted_log *out,
		      struct error *err)
{
	const cJSON *public_key = json_get(json, "publicKey");
	const cJSON *checkpoint = protobuf_get(json, "checkpointKeyId") ?: json_get(json, "logId");
	AUTO(error) unusable = { 0 };
	struct str der;

	if (!protobuf_bytes(arena, json_get(json, "logId"), "keyId", &out->id, err) ||
	    !protobuf_bytes(arena, checkpoint, "keyId", &out->checkpoint_id, err) ||
	    !protobuf_bytes(arena, public_key, "rawBytes", &der, err) ||
	    !parse_period(public_key, &out->valid, err))
		return false;
	/* One retired key of an odd kind must not spoil the file. It verifies nothing. */
	if (!key_parse_der(out->name, der, &out->key, &unusable))
		key_release(&out->key);
	return true;
}

static bool parse_logs(struct arena *arena, const cJSON *document, const char *key,
		       struct trusted_logs *out, struct error *err)
{
	const cJSON *list;

	if (!protobuf_list(document, key, MAX_SERVICES, &list, err))
		return false;
	json_each (item, list) {
		vec_push(
			arena, out,
			{ .name = arena_strdup(arena, json_text(item, "baseUrl") ?: "(unnamed)") });
		struct trusted_log *log = &out->items[out->len - 1];

		if (!parse_log(arena, item, log, err))
			return fail_within(err, "the log %.200s", log->name);
	}
	return true;
}

static bool parse_authority(struct arena *arena, const cJSON *json, struct authority *out,
			    struct error *err)
{
	const cJSON *list;

	if (!protobuf_list(json_get(json, "certChain"), "certificates", MAX_CHAIN, &list, err))
		return false;
	json_each (item, list) {
		struct x509_st *certificate;
		struct str der;

		if (!protobuf_bytes(arena, item, "rawBytes", &der, err) ||
		    !certificate_parse(der, &certificate, err))
			return false;
		vec_push(arena, &out->chain, certificate);
	}
	if (!out->chain.len)
		return fail(err, FAULT_INPUT, "it has no certificate");
	out->valid = (struct period){ .start = EARLIEST_TIME, .end = LATEST_TIME };
	return !protobuf_get(json, "validFor") || parse_period(json, &out->valid, err);
}

static bool parse_authorities(struct arena *arena, const cJSON *document, const char *key,
			      struct authorities *out, struct error *err)
{
	const cJSON *list;

	if (!protobuf_list(document, key, MAX_SERVICES, &list, err))
		return false;
	json_each (item, list) {
		vec_push(arena, out,
			 { .name = arena_strdup(arena, json_text(item, "uri") ?: "(unnamed)") });
		struct authority *authority = &out->items[out->len - 1];

		if (!parse_authority(arena, item, authority, err))
			return fail_within(err, "the authority %.200s", authority->name);
	}
	return true;
}

/* A misspelt "tlogs" would otherwise lift the demand for a log. */
static bool check_shape(const cJSON *document, struct error *err)
{
	const char *type = json_text(document, "mediaType") ?: "";

	if (!starts_with(type, MEDIA_FAMILY)) {
		fail(err, FAULT_INPUT, "this is not a Sigstore trusted root");
		return fail_hint(err, TRUSTED_ROOT_HINT);
	}
	if (!strings_contain(&STRINGS("+json;version=0.1", ".v0.1+json", ".v0.2+json"),
			     type + strlen(MEDIA_FAMILY)))
		return fail(err, FAULT_INPUT, "its version is unknown: %.100s", type);
	json_each (member, document)
		if (!strings_contain(&STRINGS("mediaType", "tlogs", "ctlogs",
					      "certificateAuthorities", "timestampAuthorities"),
				     member->string))
			return fail(err, FAULT_INPUT, "\"%.100s\" is no part of a trusted root",
				    member->string);
	return true;
}

bool trusted_root_parse(struct arena *arena, struct str text, struct trusted_root *out,
			struct error *err)
{
	AUTO_JSON document = NULL;

	if (!json_parse(text, &document, err))
		return fail_hint(
			err, "a trusted root is the JSON that `cosign trusted-root create` writes");
	if (!check_shape(document, err))
		return false;
	if (!parse_logs(arena, document, "tlogs", &out->logs, err) ||
	    !parse_logs(arena, document, "ctlogs", &out->certificate_logs, err))
		return false;
	if (!parse_authorities(arena, document, "certificateAuthorities",
			       &out->certificate_authorities, err) ||
	    !parse_authorities(arena, document, "timestampAuthorities", &out->timestamp_authorities,
			       err))
		return false;
	if (out->logs.len || out->timestamp_authorities.len)
		return true;
	return fail(err, FAULT_INPUT,
		    "it lists neither a transparency log nor a timestamp authority, so nothing "
		    "could say when a signature was made");
}

bool trusted_root_load(struct arena *arena, const char *path, struct trusted_root *out,
		       struct error *err)
{
	struct str text;

	out->path = path;
	return text_read_file(arena, path, MAX_SIZE, &text, err) &&
	       (trusted_root_parse(arena, text, out, err) || fail_within(err, "%s", path));
}

static void release_authorities(struct authorities *authorities)
{
	vec_each (authority, authorities)
		vec_each (certificate, &authority->chain)
			certificate_release(certificate);
}

void trusted_root_release(struct trusted_root *root)
{
	release_authorities(&root->certificate_authorities);
	release_authorities(&root->timestamp_authorities);
	vec_each (log, &root->logs)
		key_release(&log->key);
	vec_each (log, &root->certificate_logs)
		key_release(&log->key);
}

const struct trusted_log *trusted_log_find(const struct trusted_logs *logs, struct str id)
{
	vec_each (log, logs)
		if (str_eq(log->id, id))
			return log;
	return NULL;
}

bool trusted_log_require_valid(const struct trusted_log *log, int64_t time, struct error *err)
{
	return period_contains(&log->valid, time) ||
	       fail(err, FAULT_REJECTED, "the trusted root does not trust the log %s at %s",
		    log->name, time_format(time).text);
}
