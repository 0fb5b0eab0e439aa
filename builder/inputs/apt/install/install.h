/* From pins to a tree: the cached operations of [apt]. */
#pragma once

#include "builder/inputs/apt/config.h"
#include "builder/state.h"
#include "sbom/metadata/deb_package.h"

MUST_CHECK bool apt_install(struct image_state *state, const struct apt_config *config,
			    const struct catalog *pinned, struct error *err);
