/* What package scripts leave that must not ship: clocks, the host's identity and secrets. */
#pragma once

#include "builder/state.h"

MUST_CHECK bool cleanup_after_scripts(struct image_state *state, struct error *err);
