/* A .deb file, decompressed into the store. */
#pragma once

#include "oci/tree/unpack.h"
#include "sbom/metadata/deb_package.h"

struct deb {
	struct arena arena; /* its own, since worker threads open packages */
	const struct deb_package *package;
	const struct origin *origin;
	struct str stanza; /* its control file */
	struct unpacked control, data;
};

/*
 * Opens the file of `package`, which must be in the store. Fails with FAULT_REJECTED if its own
 * name, version, architecture or source is not the lock's: an edited lock must not make the SBOM
 * lie.
 */
MUST_CHECK bool deb_open(struct deb *deb, const struct store *store, struct error *err);

/* A member of its control archive, such as "preinst", or NULL. */
const struct tree_entry *deb_control_file(const struct deb *deb, const char *name);
/* One that is absent reads as empty. */
MUST_CHECK bool deb_read_control_file(struct arena *arena, const struct deb *deb,
				      const struct store *store, const char *name, struct str *out,
				      struct error *err);

/* Writes it as an uncompressed .deb, which dpkg reads without decompressing again. */
MUST_CHECK bool deb_write_plain(const struct deb *deb, const struct store *store, int fd,
				struct error *err);
