/* A Sigstore bundle about any file: a signature of it, or a statement that names it. */
#pragma once

#include "gate/verdict.h"
#include "provenance/verifier.h"

struct blob_claim {
	struct str bundle;
	const char *path;     /* of the file, or NULL if only its digest is known */
	struct digest digest; /* if so */
	const char *type;     /* the predicate type that a statement must have, or NULL for any */
};

/* Fails only if there can be no verdict, as when the file cannot be read. */
MUST_CHECK bool blob_verify(struct arena *arena, const struct verifier *verifier,
			    const struct blob_claim *claim, struct verdict *out, struct error *err);
