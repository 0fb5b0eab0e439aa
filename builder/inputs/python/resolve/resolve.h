/* From one [python] table to pins: one file for each package, and what builds each source. */
#pragma once

#include "builder/inputs/python/build/wheel_build.h"

/* @old are that table's previous pins. */
MUST_CHECK bool python_resolve(const struct wheel_builder *builder,
			       const struct resolution *resolution, const struct pins *old,
			       struct pins *out, struct error *err);
