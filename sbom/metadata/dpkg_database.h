/* Reading dpkg's database in a tree. */
#pragma once

#include "oci/tree/content.h"
#include "sbom/metadata/deb_package.h"

#define DPKG_FOLDER "/var/lib/dpkg"

/* The stanzas of the packages that have files, from the status file and a distroless status.d. */
MUST_CHECK bool dpkg_read_stanzas(struct arena *arena, const struct tree *tree,
				  const struct store *store, struct strings *out,
				  struct error *err);
/* One package for each stanza, in their order. */
MUST_CHECK bool dpkg_parse_installed(struct arena *arena, const struct strings *stanzas,
				     struct catalog *out, struct error *err);
/* Both steps at once. */
MUST_CHECK bool dpkg_read_installed(struct arena *arena, const struct tree *tree,
				    const struct store *store, struct catalog *out,
				    struct error *err);

/* Gives each file that the database lists its package as origin, as if [apt] had added it. */
MUST_CHECK bool dpkg_attribute_files(struct tree *tree, const struct store *store,
				     struct error *err);
