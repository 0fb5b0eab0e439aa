/* in-toto statements (attestation framework, v1), and the kinds that imgbuild makes. */
#pragma once

#include "base/json/json.h"

#define PREDICATE_SIGNATURE "https://sigstore.dev/cosign/sign/v1"
#define PREDICATE_EVALUATION "https://in-toto.io/attestation/test-result/v0.1"
#define PREDICATE_PROVENANCE "https://slsa.dev/provenance/v1"
#define PREDICATE_OLD_PROVENANCE "https://slsa.dev/provenance/v0.2" /* only read */
#define PREDICATE_SPDX "https://spdx.dev/Document"
#define PREDICATE_CYCLONEDX "https://cyclonedx.org/bom"
#define PREDICATE_OLD_CYCLONEDX "https://cyclonedx.org/schema" /* only read */
#define PREDICATE_ORIGINS "urn:imgbuild:origins:v1"
#define PREDICATE_SOURCES "urn:imgbuild:sources:v1" /* the recipe and the lock */

struct subject {
	const char *name;
	struct digest digest;
};

struct subjects {
	VEC_OF(struct subject);
};

/* Borrows @predicate, an object or a json_verbatim() one, which must outlive the result. */
cJSON *statement_document(const struct subjects *subjects, const char *predicate_type,
			  const cJSON *predicate);

/* A resource descriptor, such as a subject; NULL if @digest is unset. */
cJSON *resource_to_json(const char *name, const struct digest *digest);
/* Its SHA-256; unset if it has none. */
struct digest resource_digest(const cJSON *resource);

/* Takes v1, and the v0.1 that cosign writes. Subjects without a SHA-256 are left out. */
MUST_CHECK bool statement_parse(struct arena *arena, const cJSON *statement,
				struct subjects *subjects, const char **predicate_type,
				struct error *err);
