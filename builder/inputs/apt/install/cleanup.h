/* What package scripts leave that must not ship: clocks, the host's identity and secrets. */
#pragma once

#include "builder/state.h"

MUST_CHECK bool cleanup_after_scripts(struct image_state *state, struct error *err);

/* True for a path at which package scripts leave a secret, a log or a backup. */
bool is_script_leftover(const struct tree_entry *entry);
