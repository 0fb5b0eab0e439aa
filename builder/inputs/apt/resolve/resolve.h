/* From [apt] to pins, and checking existing pins against the archive. */
#pragma once

#include "builder/inputs/input.h"

MUST_CHECK bool apt_resolve(const void *config, struct resolution *resolution, struct error *err);
MUST_CHECK bool apt_verify(const void *config, struct resolution *resolution,
			   struct strings *problems, struct error *err);
