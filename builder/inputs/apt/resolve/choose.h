/*
 * The choices that apt would make. Left alone, libsolv ignores the order of alternatives and
 * picks providers by name; it is told to favour these instead.
 */
#pragma once

#include "sbom/metadata/deb_package.h"

/* The version of @name that apt would call its candidate, or NULL. */
const struct deb_package *choose_version(const struct catalog *offered, const char *name);

/* Walks the dependencies from @wanted. Conflicts are left to the solver. */
struct deb_packages choose_packages(struct arena *arena, const struct catalog *offered,
				    const struct relations *wanted, const struct map *recommends);
