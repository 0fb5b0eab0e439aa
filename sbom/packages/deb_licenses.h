/* The licences of installed Debian packages. Reading them is slow, so the answers are kept. */
#pragma once

#include "sbom/metadata/deb_package.h"
#include "sbom/packages/search/search.h"

/* Gives one for each of @packages, in the search's arena: NULL where none is known. */
MUST_CHECK bool deb_licenses_find(const struct package_search *search,
				  const struct deb_packages *packages, struct strings *out,
				  struct error *err);
