/* Completing an image's inventory with the packages that are found installed in its tree. */
#pragma once

#include "builder/state.h"

/*
 * Call it after work whose packages no operation names: a base image, package scripts, a step.
 * What is known already of a package that is still there is kept. One that only left its
 * installer's records stays listed while it has files.
 */
MUST_CHECK bool installed_update(struct image_state *state, struct error *err);
