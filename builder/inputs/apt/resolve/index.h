/* The packages that a recipe's suites offer, each vouched for by its signed Release file. */
#pragma once

#include "builder/inputs/apt/config.h"
#include "mirrors/fetch.h"
#include "oci/image/platform.h"
#include "sbom/metadata/deb_package.h"

struct apt_index {
	struct deb_packages packages; /* in the order of the sources */
	int64_t date;		      /* of the base suite */
	const char *distribution;     /* likewise, from release_distribution() */
};

MUST_CHECK bool apt_index_load(struct arena *arena, const struct fetcher *fetcher,
			       const struct apt_config *config, const struct platform *platform,
			       struct apt_index *out, struct error *err);

/*
 * Gives @package the SHA-256 that a lock needs. If its index has only SHA-512, the file is
 * downloaded and checked against that; with weak hashes alone, it is FAULT_REJECTED.
 */
MUST_CHECK bool apt_index_complete(const struct fetcher *fetcher, struct deb_package *package,
				   struct error *err);
