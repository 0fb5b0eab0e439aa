/* Signing as a CI job's identity. cosign speaks to the OIDC provider and to Sigstore's services. */
#pragma once

#include "base/memory/buf.h"

/* Whatever is NULL is left to cosign: the job's own token, and the public Sigstore. */
struct keyless {
	const char *token_file, *token;
	const char *signing_config, *trusted_root;
	const char *scratch; /* a folder for temporary files */
};

/* So that a build does not find out at its end. */
MUST_CHECK bool keyless_require_cosign(struct error *err);

/* The text of the bundle that cosign makes of @statement, unchecked. */
MUST_CHECK bool keyless_sign(struct arena *arena, const struct keyless *keyless,
			     struct str statement, struct str *bundle, struct error *err);
