/* Keeps private keys and well-known tokens out of images. */
#pragma once

#include "builder/state.h"

/*
 * Searches what the recipe's own files and steps put in the tree. Fails with FAULT_REJECTED,
 * naming the paths but not the secrets, unless the recipe allows each of them.
 */
MUST_CHECK bool secrets_check(const struct image_state *state, struct error *err);
