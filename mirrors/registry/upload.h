/* Sending a blob: in one request where the registry takes that, and otherwise in chunks. */
#pragma once

#include "mirrors/registry/exchange.h"

/* Any answer but 200 is a no: if it hides a refusal, the upload will tell. Both are thread-safe. */
MUST_CHECK bool registry_has_blob(struct registry *registry, const struct digest *digest, bool *out,
				  struct error *err);
MUST_CHECK bool registry_upload(struct registry *registry, const struct store *store,
				const struct blob *blob, struct error *err);
