/* Taking out of steps' results what differs from one run to the next. Format 1 has none of this. */
#pragma once

#include "builder/state.h"

/* After each step: only what no later step can miss. @written are the step's regular files. */
MUST_CHECK bool step_tidy(struct image_state *state, const struct entries *written,
			  struct error *err);

/* At the end of a stage. In the finished image, removes the tool caches that steps wrote. */
MUST_CHECK bool steps_clean_up(struct image_state *state, struct error *err);
