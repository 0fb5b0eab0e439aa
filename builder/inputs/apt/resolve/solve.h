/* Finding a consistent set of packages, over libsolv. */
#pragma once

#include "sbom/metadata/deb_package.h"

struct solver_request {
	const struct catalog *offered; /* with the base image's installed packages */
	struct relations wanted;
	struct map recommends; /* by name: a Recommends field to follow as far as it can be */
	const struct strings *excluded; /* names left out of the catalog, for explanations */
};

/*
 * Gives the packages to install, sorted by name. Fails with FAULT_INPUT, and with the chain of
 * reasons as its detail, if there is no such set. An installed package is never removed.
 */
MUST_CHECK bool solve(struct arena *arena, const struct solver_request *request,
		      struct deb_packages *out, struct error *err);
