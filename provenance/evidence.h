/* Statements about an image, kept beside it as OCI referrers and never inside its digest. */
#pragma once

#include "oci/image/repository.h"
#include "provenance/statement.h"
#include "provenance/verifier.h"

/*
 * Attaches @statement, a statement_document(), to the manifest or index @subject: as a Sigstore
 * bundle signed by @key, or bare if that is NULL.
 */
MUST_CHECK bool evidence_attach(struct repository *repository, const struct store *store,
				const struct descriptor *subject, const cJSON *statement,
				const struct key *key, struct error *err);

/* One that is signed and in the store, and not yet attached. */
struct sealed_record {
	struct descriptor config, layer, manifest;
	struct digest subject;
};

/* evidence_attach() in two halves, of which the first is thread-safe. */
MUST_CHECK bool evidence_seal(struct arena *arena, const struct store *store,
			      const struct descriptor *subject, const cJSON *statement,
			      const struct key *key, struct sealed_record *out, struct error *err);
/* The @count records are about one subject. */
MUST_CHECK bool evidence_attach_sealed(struct repository *repository, const struct store *store,
				       const struct sealed_record *records, size_t count,
				       struct error *err);

/* evidence_attach() for a statement of any type that no build made, and that a rebuild must keep.
 */
MUST_CHECK bool evidence_add(struct repository *repository, const struct store *store,
			     const struct descriptor *subject, const cJSON *statement,
			     const struct key *key, struct error *err);

/* evidence_attach() for a statement of @predicate about @subject alone, which it calls @name. */
MUST_CHECK bool evidence_attest(struct repository *repository, const struct store *store,
				const struct descriptor *subject, const char *name,
				const char *predicate_type, const cJSON *predicate,
				const struct key *key, struct error *err);

/*
 * The same, but it attaches nothing and fails with FAULT_REJECTED unless one of @trusted accepts
 * the signature. Whom a keyless one names is known only once it is made.
 */
MUST_CHECK bool evidence_attest_as(struct repository *repository, const struct store *store,
				   const struct descriptor *subject, const char *name,
				   const char *predicate_type, const cJSON *predicate,
				   const struct key *key, const struct verifiers *trusted,
				   struct error *err);

/* True if a build wrote it. By its annotations, so that a build need not read the last one's. */
bool evidence_is_from_build(const struct descriptor *manifest);

/* One piece of evidence as it was found. Nothing about it has been verified. */
struct record {
	struct descriptor manifest;
	const char *predicate_type;
	struct str statement; /* JSON, NUL-terminated */
	struct subjects subjects;
	bool is_signed;
	struct envelope envelope;
	const char *problem; /* only in an unreadable one, which has no type */
};

struct records {
	VEC_OF(struct record);
	VEC(struct record) unreadable;
	struct strings unknown; /* what else is attached: "an artifact of type application/x" */
};

/*
 * Every statement attached to @subject, cosign 2's tags included, sorted by predicate type.
 * Other kinds of referrer are only named. A missing or altered blob is FAULT_REJECTED.
 */
MUST_CHECK bool evidence_list(struct arena *arena, struct repository *repository,
			      const struct digest *subject, struct records *out, struct error *err);

/* Names in @out's `unknown` what @index lists besides images, as BuildKit's attestations. */
MUST_CHECK bool evidence_list_in_index(struct arena *arena, struct repository *repository,
				       const struct descriptor *index, struct records *out,
				       struct error *err);

/* True for @type itself and, with SBOMs, for the spellings that add the format's version. */
bool record_has_type(const struct record *record, const char *type);
/* The first record of that type, or NULL. */
const struct record *evidence_find(const struct records *records, const char *predicate_type);

/* True if the statement itself names @subject. Where a record was found proves nothing. */
bool record_is_about(const struct record *record, const struct digest *subject);
/* Its predicate, for the caller to release; NULL if it has none. */
cJSON *record_predicate(const struct record *record);
