/* Whom to trust among those that a certificate authority vouches for. */
#pragma once

#include "provenance/sigstore/certificate.h"

enum match_kind {
	MATCH_EXACT,
	MATCH_PATTERN, /* a shell's */
	MATCH_REGEXP,  /* anywhere in the text, as in cosign */
};

struct matcher {
	enum match_kind kind;
	const char *text; /* NULL demands nothing */
};

struct trusted_identity {
	struct matcher issuer, subject;
	struct matcher repository, ref;
};

/* Takes Go's syntax as far as POSIX can say the same, and fails with FAULT_USAGE on the rest. */
MUST_CHECK bool matcher_of_regexp(struct arena *arena, const char *regexp, struct matcher *out,
				  struct error *err);

bool identity_matches(const struct trusted_identity *identity,
		      const struct certificate_claims *claims);
/* Equal for identities that demand the same. */
struct digest identity_digest(const struct trusted_identity *identity);
/* "dev@example.com of https://accounts.example.com", with the repository and ref if stated. */
const char *identity_describe(struct arena *arena, const struct certificate_claims *claims);
