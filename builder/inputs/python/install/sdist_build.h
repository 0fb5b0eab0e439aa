/* Building an sdist into a wheel (PEP 517), offline, on a throwaway copy of the image. */
#pragma once

#include "builder/inputs/python/target.h"
#include "builder/state.h"

/* @requirements are the wheels that its backend needs. The result is in the store, and cached. */
MUST_CHECK bool sdist_build(struct image_state *state, const struct python_target *target,
			    const struct pin *source, const struct pins *requirements,
			    struct blob *wheel, struct error *err);
