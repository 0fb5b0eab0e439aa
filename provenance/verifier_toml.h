/* Verifiers as people write them, in a policy, a recipe or a mirrors file. */
#pragma once

#include "base/toml/toml.h"
#include "provenance/verifier.h"

/* A public key: a path from the file's folder, or the PEM itself. */
MUST_CHECK bool verifier_read_key(struct arena *arena, const struct toml *value,
				  struct verifier *out, struct error *err);
/* A table with `issuer` and `subject`, perhaps `source` and `ref`, and the caller's @own field. */
MUST_CHECK bool verifier_read_identity(struct arena *arena, const struct toml *table,
				       struct toml_field own, struct trusted_identity *out,
				       struct error *err);
/* A toml_reader for a path from the file's folder, into a zeroed `struct trusted_root`. */
toml_reader verifier_read_root;
