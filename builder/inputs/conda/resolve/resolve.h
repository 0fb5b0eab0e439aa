/* Choosing and checking the pins of [conda]. */
#pragma once

#include "builder/operation.h"

bool conda_resolve(const void *config, struct resolution *resolution, struct error *err);
bool conda_verify(const void *config, struct resolution *resolution, struct strings *problems,
		  struct error *err);
