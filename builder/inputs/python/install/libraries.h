/* The shared libraries that wheels expect an image to have. */
#pragma once

#include "builder/inputs/python/install/wheel.h"
#include "builder/state.h"

/* Warns of shared libraries that a wheel links to and that are nowhere in the image. */
MUST_CHECK bool wheels_check_libraries(const struct image_state *state, const struct wheels *wheels,
				       struct error *err);
