/* From pins to a tree: the cached stages of [apt]. */
#pragma once

#include "builder/apt/config.h"
#include "builder/apt/package.h"
#include "builder/assembly.h"

MUST_CHECK bool apt_install(struct assembly *assembly, const struct apt_config *config,
			    const struct catalog *pinned, struct error *err);
