/* Debian packages as pins of the lock. */
#pragma once

#include "builder/lock/lock.h"
#include "sbom/distribution.h"
#include "sbom/metadata/deb_package.h"

/* "debian-12", on the pins of an image in which no os-release will say so. */
#define PIN_DISTRIBUTION "distribution"

MUST_CHECK bool deb_package_from_pin(const struct pin *pin, struct deb_package *out,
				     struct error *err);
struct pin deb_package_to_pin(struct arena *arena, const struct deb_package *package);

/* By that attribute of @pins, or in a lock without it by @suite. Leaves @out alone if neither
 * tells. */
void deb_pins_distribution(struct arena *arena, const struct pins *pins, const char *suite,
			   struct linux_distribution *out);
