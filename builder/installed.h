/* Completing an image's inventory with the packages that are found installed in its tree. */
#pragma once

#include "builder/state.h"

/*
 * Brings the distribution's packages up to date. Call it after work whose packages no operation
 * names: a base image, package scripts, a step. What is known already of a package that is still
 * there is kept. One that only left its installer's records stays listed while it has files.
 */
MUST_CHECK bool installed_update(struct image_state *state, struct error *err);

/*
 * Searches the tree that is shipped, for the next function. @digest is its entries_digest(). It
 * changes nothing in @state.
 */
MUST_CHECK bool installed_search(struct arena *arena, const struct image_state *state,
				 const struct digest *digest, struct inventory *found,
				 struct error *err);

/*
 * Adds the languages' packages and the gaps, and drops pinned packages that are gone. Call it once,
 * after the layers are written: nothing that was found can then change the image.
 */
void installed_complete(struct image_state *state, const struct inventory *result);
