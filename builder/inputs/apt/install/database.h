/* dpkg's database in a tree: recording packages as dpkg itself would. */
#pragma once

#include "builder/inputs/apt/install/deb.h"
#include "sbom/metadata/dpkg_database.h"

#define DPKG_ORIGIN origin_of(ORIGIN_DPKG, "database")

struct debs {
	VEC_OF(const struct deb *);
};

/* The set of paths that are diverted or have their mode overridden, as the tree spells them. */
MUST_CHECK bool database_read_special_paths(struct arena *arena, const struct tree *tree,
					    const struct store *store, struct map *out,
					    struct error *err);

/*
 * Records @debs, none of which may be installed already. Unless @as_configured they are left
 * "unpacked", with the file triggers that they set off pending, for dpkg to configure.
 */
MUST_CHECK bool database_record(struct tree *tree, const struct store *store,
				const struct debs *debs, bool as_configured, struct error *err);
