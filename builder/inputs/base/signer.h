/* Who must have signed a base image: the `signer` of a [base] or of a mirror. */
#pragma once

#include "base/toml/toml.h"
#include "mirrors/registry/registry.h"

/* Checks how it is written, and adds a line for each signer to @lines. It reads no file. */
MUST_CHECK bool base_signer_describe(struct arena *arena, const struct toml *signer,
				     struct strings *lines, struct error *err);

struct signed_base {
	const struct mirrored_repository *from;
	const char *image;	      /* for messages */
	struct digest root, manifest; /* a signature of either will do */
};

/* Fails with FAULT_REJECTED unless one of @signer signed the image or its provenance. */
MUST_CHECK bool base_signer_require(const struct toml *signer, const struct signed_base *base,
				    struct reporter *reporter, struct error *err);
