/* Debian packages as pins of the lock. */
#pragma once

#include "builder/lock/lock.h"
#include "sbom/metadata/deb_package.h"

MUST_CHECK bool deb_package_from_pin(const struct pin *pin, struct deb_package *out,
				     struct error *err);
struct pin deb_package_to_pin(struct arena *arena, const struct deb_package *package);
