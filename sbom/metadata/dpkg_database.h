/* Reading dpkg's database in a tree. */
#pragma once

#include "oci/tree/content.h"
#include "sbom/metadata/deb_package.h"

#define DPKG_FOLDER "/var/lib/dpkg"

/* The status file, which need not be there, and those of a distroless status.d. */
struct strings dpkg_status_files(struct arena *arena, const struct tree *tree);
/* Takes from such a file the next stanza of a package that has files. */
bool dpkg_next_installed(struct str *rest, struct str *stanza);
/* All such packages. Fails with FAULT_INPUT on a malformed one. */
MUST_CHECK bool dpkg_read_installed(struct arena *arena, const struct tree *tree,
				    const struct store *store, struct catalog *out,
				    struct error *err);
/* The paths that the database lists for @package, if it does. */
MUST_CHECK bool dpkg_read_paths(struct arena *arena, const struct tree *tree,
				const struct store *store, const struct deb_package *package,
				struct strings *out, struct error *err);

/* Gives each file that the database lists its package as origin, as if [apt] had added it. */
MUST_CHECK bool dpkg_attribute_files(struct tree *tree, const struct store *store,
				     struct error *err);
