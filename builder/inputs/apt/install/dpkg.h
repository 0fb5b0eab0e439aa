/* Installing one batch with the image's own dpkg, in the sandbox. */
#pragma once

#include "builder/inputs/apt/config.h"
#include "builder/inputs/apt/install/batches.h"
#include "builder/inputs/apt/install/database.h"
#include "builder/state.h"

#define SCRIPTS_ORIGIN origin_of(ORIGIN_SCRIPTS, "apt")

/* Replaces the image's tree. A failure names the package and ends with its last output. */
MUST_CHECK bool dpkg_install_batch(struct image_state *state, const struct apt_config *config,
				   const struct batch *batch, const struct debs *debs,
				   struct error *err);
