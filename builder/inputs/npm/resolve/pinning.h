/* From a package-lock.json, imported or freshly resolved, to pins; and back to the registry. */
#pragma once

#include "builder/inputs/input.h"

/*
 * A pin stands for one tarball. Its attributes are "integrity", as the registry or the imported
 * lock gave it, and "locations", the places beneath the prefix where it is installed.
 */
MUST_CHECK bool npm_resolve(const void *config, struct resolution *resolution, struct error *err);
MUST_CHECK bool npm_verify(const void *config, struct resolution *resolution,
			   struct strings *problems, struct error *err);
