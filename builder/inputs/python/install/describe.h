/* What the installed wheels say of themselves, for the SBOMs. */
#pragma once

#include "builder/inputs/python/install/installed.h"
#include "builder/inputs/python/install/wheel.h"
#include "builder/inputs/python/requirement.h"
#include "builder/state.h"

struct python_asked {
	const struct python_target *target;
	struct python_requirements named;    /* by the recipe, its projects too */
	struct python_requirements imported; /* from a requirements file */
	bool has_lockfile;
};

/*
 * Adds a component for each, with the dependencies that apply to the image as its edges. An unmet
 * one is a warning, since an imported lock may override it; for a built wheel it is FAULT_INPUT.
 * The @installed projects of the base are in the inventory already.
 */
MUST_CHECK bool wheels_describe(struct image_state *state, const struct python_asked *asked,
				const struct wheels *wheels,
				const struct installed_projects *installed, struct error *err);
