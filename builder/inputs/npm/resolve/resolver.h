/* Asks npm itself to choose versions. It reads the mirror through a proxy and runs no package. */
#pragma once

#include "builder/inputs/input.h"
#include "builder/inputs/npm/resolve/package_lock.h"

/* Resolves `packages`, keeping each old pin that still fits and may not move. */
MUST_CHECK bool npm_resolver_run(const struct npm_config *config,
				 const struct resolution *resolution, struct npm_lock *out,
				 struct error *err);
