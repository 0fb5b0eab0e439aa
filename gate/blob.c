#include "gate/blob.h"

#include "base/io/file.h"
#include "base/text/encoding.h"
#include "gate/attestations.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define CHUNK_SIZE (256 * KIB)

struct file_hashes {
	struct str by_kind[HASH_SHA384 + 1]; /* empty where unknown */
};

/* Both in one pass, since it may be a pipe. */
static bool hash_file(struct arena *arena, const char *path, enum hash_kind other,
		      struct file_hashes *out, struct error *err)
{
	AUTO(hasher) sha256 = { 0 };
	AUTO(hasher) second = { .kind = other };
	AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);
	char *chunk = arena_alloc(arena, CHUNK_SIZE);
	ssize_t len = -1;

	while (fd >= 0 && (len = TEMP_FAILURE_RETRY(read(fd, chunk, CHUNK_SIZE))) > 0) {
		hasher_update(&sha256, chunk, len);
		if (other != HASH_SHA256)
			hasher_update(&second, chunk, len);
	}
	if (len < 0 && (errno == ENOENT || errno == EISDIR))
		return fail(err, FAULT_INPUT, "cannot read %s: %m", path);
	if (len < 0)
		return fail_errno(err, "cannot read %s", path);
	out->by_kind[HASH_SHA256] = hasher_finish_raw(arena, &sha256);
	if (other != HASH_SHA256)
		out->by_kind[other] = hasher_finish_raw(arena, &second);
	return true;
}

/* True if the subject has a hash that we know of the file, and all such agree. */
static bool is_subject(struct arena *arena, const cJSON *subject, const struct file_hashes *hashes)
{
	bool is_named = false;

	json_each (stated, json_get(subject, "digest")) {
		enum hash_kind kind;

		if (!protobuf_hash_kind(stated->string, &kind) || !hashes->by_kind[kind].len)
			continue;
		if (!str_is_nocase(str_from(cJSON_GetStringValue(stated)),
				   hex_encode(arena, hashes->by_kind[kind])))
			return false;
		is_named = true;
	}
	return is_named;
}

static void check_statement(const struct check_results *results, const struct envelope *envelope,
			    const struct file_hashes *hashes, const char *wanted_type)
{
	struct subjects subjects = { 0 };
	AUTO_JSON statement = NULL;
	AUTO(error) err = { 0 };
	const char *type;

	if (!json_parse(envelope->payload, &statement, &err) ||
	    !statement_parse(results->arena, statement, &subjects, &type, &err)) {
		check_fail(results, "the envelope holds no in-toto statement: %s", err.message);
		return;
	}
	if (wanted_type && !streq(type, wanted_type)) {
		check_fail(results, "the statement is of type %s, not %s", type, wanted_type);
		return;
	}
	json_each (subject, json_get(statement, "subject")) {
		if (is_subject(results->arena, subject, hashes)) {
			check_pass(results, "a statement of type %s names this file", type);
			return;
		}
	}
	check_fail(results, "the statement is about another file");
}

/* The bundle's digest is only a hint. The signature is checked against the file's own. */
static void check_detached(const struct check_results *results, struct envelope *envelope,
			   const struct file_hashes *hashes, const char *wanted_type)
{
	const struct str hash = hashes->by_kind[envelope->hash_kind];

	if (wanted_type)
		check_fail(results, "the bundle holds a bare signature, not a statement of type %s",
			   wanted_type);
	else if (!hash.len)
		check_fail(results,
			   "the bundle signs another hash than SHA-256; give the file itself");
	else if (envelope->hash.len && !str_eq(envelope->hash, hash))
		check_fail(results, "the bundle states the digest of another file");
	envelope->hash = hash;
}

bool blob_verify(struct arena *arena, const struct verifier *verifier,
		 const struct blob_claim *claim, struct verdict *out, struct error *err)
{
	const struct check_results signature = { .arena = arena,
						 .verdict = out,
						 .name = "signature" };
	const struct check_results subject = { .arena = arena, .verdict = out, .name = "subject" };
	struct file_hashes hashes = { 0 };
	AUTO(error) problem = { 0 };
	struct envelope envelope;
	struct signer signer;

	*out = (struct verdict){ 0 };
	if (!envelope_parse(arena, claim->bundle, &envelope, &problem)) {
		check_fail(&signature, "the bundle is unreadable: %s", problem.message);
		return true;
	}
	/* npm's statements name a file only by its SHA-512. */
	enum hash_kind other = envelope.is_detached ? envelope.hash_kind : HASH_SHA512;

	hashes.by_kind[HASH_SHA256] = digest_bytes(&claim->digest);
	if (claim->path && !hash_file(arena, claim->path, other, &hashes, err))
		return false;
	memcpy(&out->digest, hashes.by_kind[HASH_SHA256].ptr, sizeof(out->digest));
	if (envelope.is_detached)
		check_detached(&subject, &envelope, &hashes, claim->type);
	else
		check_statement(&subject, &envelope, &hashes, claim->type);
	if (verifier_check(arena, verifier, &envelope, &signer, &problem))
		signer_report(&signature, &signer);
	else
		check_fail(&signature, "%s", problem.message);
	if (!verifier->root && (envelope.material.entries.len || envelope.material.timestamps.len))
		check_warn(&signature, "the bundle's log entries and timestamps are not checked "
				       "without --trusted-root");
	return true;
}
