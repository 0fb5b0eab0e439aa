/* What `verify`, `verify-blob` and `rebuild` share: whom to trust, and the image to check. */
#pragma once

#include "cli/app.h"
#include "gate/verify.h"

/* True if any of the --certificate-… flags is given. */
bool gate_has_identity(const struct app *app);
/* Reads them, and fails unless they name a subject and an issuer and come with --trusted-root. */
MUST_CHECK bool gate_read_identity(struct app *app, struct trusted_identity *out,
				   struct error *err);

/* Takes exactly one of --key, --policy and an identity. Start @out zeroed. */
MUST_CHECK bool gate_load_policy(struct app *app, const char *key_flag, const char *policy_flag,
				 struct policy *out, struct error *err);

struct verify_options gate_options(struct app *app, const struct policy *policy);

/*
 * Reads the IMAGE operand, keeping only @platform_flag's manifests if that is not NULL. An image
 * that does not match its own digests is a failed check in @verdict, and is left without manifests.
 */
MUST_CHECK bool gate_read_image(struct app *app, const char *platform_flag, struct image *out,
				struct verdict *verdict, struct error *err);
