/* Statements about an image, kept beside it as OCI referrers and never inside its digest. */
#pragma once

#include "oci/repository.h"
#include "provenance/statement.h"

/* Attaches @statement, a statement_document(), to the manifest or index @subject. */
MUST_CHECK bool evidence_attach(struct repository *repository, const struct store *store,
				const struct descriptor *subject, const cJSON *statement,
				struct error *err);

/* One piece of evidence as it was found. Nothing about it has been verified. */
struct record {
	struct descriptor manifest;
	const char *predicate_type;
	struct str statement; /* JSON */
	bool is_signed;
};

struct records {
	VEC_OF(struct record);
};

/* Every statement attached to @subject, sorted by predicate type. */
MUST_CHECK bool evidence_list(struct arena *arena, struct repository *repository,
			      const struct digest *subject, struct records *out, struct error *err);

/* The first record of that type, or NULL. */
const struct record *evidence_find(const struct records *records, const char *predicate_type);
