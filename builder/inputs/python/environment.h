/* Installing one [python] table's pins and projects. */
#pragma once

#include "builder/inputs/python/build/wheel_build.h"

/* @earlier are the pins of the stage's environments before this one. */
MUST_CHECK bool python_environment_install(const struct wheel_builder *builder,
					   const struct pins *pins, const struct pins *earlier,
					   struct error *err);
/* Puts an installed one on PATH. */
MUST_CHECK bool python_environment_activate(const struct wheel_builder *builder, struct error *err);
