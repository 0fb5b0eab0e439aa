/* micromamba, which only chooses: it downloads and installs nothing. */
#pragma once

#include "builder/inputs/conda/config.h"
#include "builder/inputs/conda/resolve/imported.h"

/* The files that satisfy @specs, with as many of the resolution's old pins as can stay. */
MUST_CHECK bool conda_solve(const struct conda_config *config, const struct resolution *resolution,
			    const struct strings *specs, struct conda_files *out,
			    struct error *err);
