/* dpkg's database in a tree: reading it, and recording packages as dpkg itself would. */
#pragma once

#include "builder/inputs/apt/install/deb.h"

#define DPKG_FOLDER "/var/lib/dpkg"
#define DPKG_ORIGIN origin_of(ORIGIN_DPKG, "database")

struct debs {
	VEC_OF(const struct deb *);
};

/* The stanzas of the packages that have files, from the status file and a distroless status.d. */
MUST_CHECK bool database_read_stanzas(struct arena *arena, const struct tree *tree,
				      const struct store *store, struct strings *out,
				      struct error *err);
/* One package for each stanza, in their order. */
MUST_CHECK bool database_parse_installed(struct arena *arena, const struct strings *stanzas,
					 struct catalog *out, struct error *err);
/* Both steps at once. */
MUST_CHECK bool database_read_installed(struct arena *arena, const struct tree *tree,
					const struct store *store, struct catalog *out,
					struct error *err);

/* The set of paths that are diverted or have their mode overridden, as the tree spells them. */
MUST_CHECK bool database_read_special_paths(struct arena *arena, const struct tree *tree,
					    const struct store *store, struct map *out,
					    struct error *err);

/* Gives each file that the database lists its package as origin, as if [apt] had added it. */
MUST_CHECK bool database_attribute_files(struct tree *tree, const struct store *store,
					 struct error *err);

/*
 * Records @debs, none of which may be installed already. Unless @as_configured they are left
 * "unpacked", with the file triggers that they set off pending, for dpkg to configure.
 */
MUST_CHECK bool database_record(struct tree *tree, const struct store *store,
				const struct debs *debs, bool as_configured, struct error *err);
