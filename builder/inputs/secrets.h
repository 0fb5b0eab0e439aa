/* Keeps private keys and well-known tokens out of images. */
#pragma once

#include "builder/state.h"

/*
 * Searches what the recipe's own files and steps put in the tree. Fails with FAULT_REJECTED,
 * naming the paths but not the secrets, unless each matches a pattern in @allowed.
 * Warns of what looks like a secret among the files that package scripts made.
 */
MUST_CHECK bool secrets_check(const struct build_context *ctx, const struct tree *tree,
			      const struct strings *allowed, struct error *err);
