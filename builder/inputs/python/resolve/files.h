/* From releases to pins: the one file of each that the image gets. */
#pragma once

#include "builder/inputs/python/import/wanted.h"
#include "builder/inputs/python/resolve/indexes.h"

/* Each comes from the first index that has it. One of @kept stays if it can. */
MUST_CHECK bool python_pin_releases(struct arena *arena, struct python_indexes *indexes,
				    const struct python_target *target,
				    const struct python_releases *releases, const struct pins *kept,
				    struct pins *out, struct error *err);
