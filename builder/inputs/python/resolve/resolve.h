/* From the [python] table to pins: one file for each package, and what builds each sdist. */
#pragma once

#include "builder/inputs/input.h"
#include "builder/inputs/python/install/installed.h"
#include "builder/inputs/python/settings.h"
#include "builder/inputs/python/target.h"

/* A pin with this attribute serves only to build the sdist that it names. */
#define PIN_BUILD_FOR "build_for"

MUST_CHECK bool python_resolve(const struct python_settings *settings,
			       struct resolution *resolution, struct error *err);

/* Reviewers read the recipe and what it imports, so the image's @pins may say nothing else. */
MUST_CHECK bool python_check_pins(const struct plan *plan, const struct python_settings *settings,
				  const struct python_target *target, const struct pins *pins,
				  const struct installed_projects *installed, struct error *err);

/* The pins that build the sdist of the project @build_for or, for NULL, those of the image. */
struct pins python_pins_for(struct arena *arena, const struct pins *pins, const char *build_for);
