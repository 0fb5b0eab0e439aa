#include "provenance/sigstore/verify.h"

#include "base/text/units.h"
#include "provenance/sigstore/inclusion.h"
#include "provenance/sigstore/rekor.h"
#include "provenance/sigstore/sct.h"
#include "provenance/sigstore/timestamp.h"

#include <inttypes.h>

struct trusted_time {
	int64_t seconds;
	const char *source; /* for messages */
};

struct witnessing {
	struct arena *arena;
	const struct trusted_root *root;
	const struct envelope *envelope;
	const struct key *key;

	VEC(struct trusted_time) times;
	VEC(const struct trusted_log *) undated_logs; /* Rekor 2 states no time */
	struct strings witnesses;
};

/* A malformed part of a signature is a bad signature. */
static bool reject(struct error *err)
{
	err->fault = FAULT_REJECTED;
	return false;
}

static bool verify_entry(struct witnessing *state, const struct log_entry *entry,
			 const struct trusted_log *log, struct error *err)
{
	bool needs_proof = state->envelope->material.needs_proof || !entry->promise.len;

	if (needs_proof && !entry->proof.root_hash.len)
		return fail(err, FAULT_REJECTED, "it has no inclusion proof");
	if (!rekor_check_entry(entry, state->envelope, state->key, err))
		return reject(err);
	/* The first bundles had proofs without a checkpoint, which prove nothing. */
	if ((needs_proof || entry->proof.checkpoint.len) &&
	    !inclusion_verify_proof(entry, log, err))
		return false;
	if (!entry->promise.len) {
		vec_push(state->arena, &state->undated_logs, log);
		return true;
	}
	if (!inclusion_verify_promise(entry, log, err) ||
	    !trusted_log_require_valid(log, (int64_t)entry->time, err))
		return false;
	vec_push(state->arena, &state->times,
		 { .seconds = (int64_t)entry->time, .source = "the log entry" });
	return true;
}

/* Entries of other logs are passed over: a signer may serve several verifiers. */
static bool verify_entries(struct witnessing *state, struct error *err)
{
	const struct verification_material *material = &state->envelope->material;
	size_t verified = 0;

	vec_each (entry, &material->entries) {
		const struct trusted_log *log = trusted_log_find(&state->root->logs, entry->log_id);

		if (!log)
			continue;
		if (!verify_entry(state, entry, log, err))
			return fail_within(err, "the log entry");
		/* A promise covers the entry's own index, and a proof only that within its tree. */
		strings_pushf(state->arena, &state->witnesses, "entry %" PRIu64 " of %s",
			      entry->promise.len ? entry->index : entry->proof.index, log->name);
		verified++;
	}
	if (verified || !state->root->logs.len)
		return true;
	return fail(err, FAULT_REJECTED, "%s",
		    material->entries.len
			    ? "its log entry is from a log that the trusted root does not list"
			    : "it is in no transparency log, and the trusted root lists one");
}

static bool is_about_signature(struct arena *arena, const struct timestamp *timestamp,
			       const struct envelope *envelope)
{
	const struct digest *layer = &envelope->material.envelope;

	if (str_eq(timestamp->hash,
		   hash_of(arena, timestamp->hash_kind, envelope->signatures.items[0])))
		return true;
	/* cosign 2 has a whole DSSE envelope stamped, which holds the signature. */
	return envelope->content.ptr && digest_is_set(layer) &&
	       str_eq(timestamp->hash, digest_bytes(layer));
}

static bool verify_timestamp(struct witnessing *state, struct str response, struct error *err)
{
	struct timestamp timestamp;

	if (!timestamp_verify(state->arena, response, &state->root->timestamp_authorities,
			      &timestamp, err))
		return false;
	if (!is_about_signature(state->arena, &timestamp, state->envelope))
		return fail(err, FAULT_REJECTED, "it is of another signature");
	vec_push(state->arena, &state->times,
		 { .seconds = timestamp.time, .source = "the timestamp" });
	strings_pushf(state->arena, &state->witnesses, "a timestamp of %s",
		      time_format(timestamp.time).text);
	return true;
}

/* One that fails may be from another verifier's authority, and matters only if no time is left. */
static bool verify_timestamps(struct witnessing *state, struct error *err)
{
	AUTO(error) problem = { 0 };

	fail(&problem, FAULT_REJECTED, "it has no timestamp, and no log says when it was signed");
	vec_each (response, &state->envelope->material.timestamps)
		if (!verify_timestamp(state, *response, &problem))
			error_prefix(&problem, "the timestamp");
	if (!state->times.len)
		error_move(err, &problem);
	return state->times.len;
}

static bool check_shape(const struct envelope *envelope, struct error *err)
{
	if (envelope->material.problem)
		return fail(err, FAULT_REJECTED, "%s", envelope->material.problem);
	return envelope->signatures.len == 1 ||
	       fail(err, FAULT_REJECTED, "it has %zu signatures, and a Sigstore bundle has one",
		    envelope->signatures.len);
}

static bool witness(struct witnessing *state, struct witnessed *out, struct error *err)
{
	if (!verify_entries(state, err) || !verify_timestamps(state, err))
		return false;
	*out = (struct witnessed){ .signed_in = { .start = EARLIEST_TIME, .end = LATEST_TIME },
				   .witnesses = state->witnesses };
	vec_each (time, &state->times)
		if (time->seconds < out->signed_in.end)
			out->signed_in.end = time->seconds;
	vec_each (log, &state->undated_logs)
		if (!trusted_log_require_valid(*log, out->signed_in.end, err))
			return false;
	return true;
}

bool sigstore_verify_witnesses(struct arena *arena, const struct trusted_root *root,
			       const struct envelope *envelope, const struct key *key,
			       struct witnessed *out, struct error *err)
{
	struct witnessing state = {
		.arena = arena, .root = root, .envelope = envelope, .key = key
	};

	return check_shape(envelope, err) && witness(&state, out, err);
}

static bool verify_certificate(const struct witnessing *state, struct x509_st *certificate,
			       struct error *err)
{
	const struct trusted_root *root = state->root;
	struct x509_st *issuer = NULL;

	vec_each (time, &state->times)
		if (!certificate_verify(certificate, USE_CODE_SIGNING,
					&root->certificate_authorities, time->seconds, &issuer,
					err))
			return fail_within(err, "at the time of %s", time->source);
	return !root->certificate_logs.len ||
	       sct_verify(certificate, issuer, &root->certificate_logs, err);
}

bool sigstore_verify(struct arena *arena, const struct trusted_root *root,
		     const struct envelope *envelope, struct witnessed *out, struct error *err)
{
	AUTO_CERTIFICATE certificate = NULL;
	AUTO(key) key = { 0 };
	struct witnessing state = {
		.arena = arena, .root = root, .envelope = envelope, .key = &key
	};

	if (!check_shape(envelope, err))
		return false;
	if (!certificate_parse(envelope->material.certificate, &certificate, err) ||
	    !certificate_key(certificate, &key, err))
		return reject(err);
	if (!envelope_is_signed_by(envelope, &key))
		return fail(err, FAULT_REJECTED, "the signature does not match the content");
	if (!witness(&state, out, err) || !verify_certificate(&state, certificate, err))
		return false;
	out->signed_in.start = certificate_period(certificate).start;
	return true;
}
