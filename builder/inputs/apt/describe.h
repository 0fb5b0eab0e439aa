/* The Debian packages of an image, for its inventory. */
#pragma once

#include "builder/state.h"

/*
 * Reads the tree's os-release and dpkg database, and replaces the inventory's Debian components
 * with what they list. A package without a pin is the base image's, and has no file's hash.
 * @requested holds the names that the recipe asks for, and may be NULL.
 */
MUST_CHECK bool apt_describe(struct image_state *state, const struct strings *requested,
			     struct error *err);

/*
 * Follows what a command did with dpkg since @before. A package that only left the database
 * stays listed while its files are there.
 */
MUST_CHECK bool apt_describe_changes(struct image_state *state, const struct tree *before,
				     struct error *err);
