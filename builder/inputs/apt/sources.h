/* apt's own sources, so that whoever uses the image can install more. */
#pragma once

#include "builder/inputs/apt/config.h"
#include "builder/state.h"
#include "sbom/metadata/deb_package.h"

/*
 * Does nothing in an image without apt. The URLs are the recipe's, or those of the example that
 * apt's package ships: the mirrors of a build never reach an image.
 */
MUST_CHECK bool apt_write_sources(struct image_state *state, const struct apt_config *config,
				  const struct catalog *pinned, struct error *err);
