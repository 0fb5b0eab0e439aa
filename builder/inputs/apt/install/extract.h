/*
 * Putting packages' files in a tree without dpkg.
 *
 * dpkg spends most of its time unpacking, one package at a time. For a plain package that step
 * only copies files and writes the database, so it is done here instead, with the same result.
 */
#pragma once

#include "builder/inputs/apt/install/database.h"
#include "oci/image/platform.h"

/* The arguments that make dpkg leave out what docs = false leaves out here. */
struct strings extract_docs_filter(struct arena *arena);

/* Links /bin, /lib and their kin into /usr, as must be done before the first package. */
MUST_CHECK bool extract_merged_usr(struct tree *tree, const struct platform *platform,
				   struct error *err);

/* Adds the files of @deb as dpkg would: existing folders, and links to them, stay as they are. */
MUST_CHECK bool extract_files(struct tree *tree, const struct deb *deb, bool with_docs,
			      struct error *err);

/*
 * Sorts @debs into the plain ones and those that need dpkg to unpack them: for a preinst,
 * conffiles, an interest in triggers, an owner other than root, an upgrade, or a path that is
 * diverted, overridden or another package's too.
 */
MUST_CHECK bool extract_triage(struct arena *arena, const struct tree *tree,
			       const struct store *store, const struct debs *debs,
			       struct debs *plain, struct debs *for_dpkg, struct error *err);
