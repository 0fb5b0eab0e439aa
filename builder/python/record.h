/* RECORD, the list of a wheel's files with their hashes. */
#pragma once

#include "oci/content.h"

/*
 * Fails with FAULT_REJECTED unless @record, one of @files, lists each of the others with its
 * true hash. Paths are those of the archive, from its root.
 */
MUST_CHECK bool record_check(const struct store *store, const struct tree_entry *record,
			     const struct entries *files, struct error *err);

/* The text of the RECORD at @path for the installed @files, with paths from @site_packages. */
struct str record_format(struct arena *arena, const char *site_packages, const char *path,
			 const struct entries *files);
