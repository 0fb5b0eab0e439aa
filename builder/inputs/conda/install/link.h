/* What conda calls linking: a package's paths become entries beneath a prefix. No code runs. */
#pragma once

#include "builder/inputs/conda/install/package.h"

struct conda_layout {
	const char *prefix;
	const char *python, *site_packages; /* absolute; NULL in an environment without Python */
};

/* Fills in `installed`. Cached, and thread-safe. */
MUST_CHECK bool conda_package_link(const struct store *store, const struct conda_layout *layout,
				   bool ignore_cache, struct conda_package *package,
				   struct error *err);
