/* RECORD, the list of a wheel's files with their hashes. */
#pragma once

#include "oci/tree/content.h"

/*
 * Sets @irregularity unless @record, one of @files, lists each of the others with its true hash.
 * Paths are those of the archive, from its root.
 *
 * The zip reader composes accented letters, so such a file gets back the name that RECORD spells.
 */
MUST_CHECK bool record_check(struct arena *arena, const struct store *store,
			     const struct tree_entry *record, struct entries *files,
			     const char **irregularity, struct error *err);

/* The text of the RECORD at @path for the installed @files, with paths from @site_packages. */
struct str record_format(struct arena *arena, const char *site_packages, const char *path,
			 const struct entries *files);

/* The absolute paths that an installed RECORD lists. */
struct strings record_paths(struct arena *arena, const char *site_packages, struct str text);
