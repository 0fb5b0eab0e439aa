/* Asks npm itself to choose versions. It reads the mirror through a proxy and runs no package. */
#pragma once

#include "builder/inputs/input.h"
#include "builder/inputs/npm/resolve/package_lock.h"

/* The version of Node in the image, if the recipe or @lock tells; else NULL. */
const char *npm_node_version(struct arena *arena, const struct npm_config *config,
			     const struct lock *lock);

/* Resolves `packages`, keeping each old pin that still fits and may not move. */
MUST_CHECK bool npm_resolver_run(const struct npm_config *config,
				 const struct resolution *resolution, struct npm_lock *out,
				 struct error *err);
