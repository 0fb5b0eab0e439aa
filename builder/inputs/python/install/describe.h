/* What the installed wheels say of themselves, for the SBOMs. */
#pragma once

#include "builder/inputs/python/install/installed.h"
#include "builder/inputs/python/install/wheel.h"
#include "builder/inputs/python/settings.h"
#include "builder/state.h"

/*
 * Adds a component for each, with the dependencies that apply to the image as its edges. An unmet
 * one is a warning, since an imported lock may override it; for a built wheel it is FAULT_INPUT.
 * The @installed projects of the base are in the inventory already.
 */
MUST_CHECK bool wheels_describe(struct image_state *state, const struct python_settings *settings,
				const struct python_target *target, const struct wheels *wheels,
				const struct installed_projects *installed, struct error *err);
