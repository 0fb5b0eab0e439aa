/* The pins of one [python] table, as the lock has them. */
#pragma once

#include "builder/inputs/python/build/wheel_build.h"
#include "builder/inputs/python/install/installed.h"

/* In a stage with several environments, each pin names the prefix of its own. */
#define PIN_ENVIRONMENT "environment"

struct pins python_pins_of(struct arena *arena, const struct pins *pins, const char *environment);
/* The pins that build @build_for or, for NULL, those of the image. */
struct pins python_pins_for(struct arena *arena, const struct pins *pins, const char *build_for);

/*
 * Reviewers read the recipe and what it imports, so the image's @pins may say nothing else.
 * @projects have only names and versions.
 */
MUST_CHECK bool python_check_pins(const struct wheel_builder *builder, const struct pins *pins,
				  const struct pins *projects,
				  const struct installed_projects *installed, struct error *err);
