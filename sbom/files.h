/* The files of a file-level SBOM. */
#pragma once

#include "base/store/store.h"
#include "sbom/inventory.h"

/* Takes the regular files of @entries, a tree_list(), and the SHA-1 that SPDX demands of each. */
MUST_CHECK bool inventory_list_files(struct arena *arena, struct inventory *inventory,
				     const struct store *store, const struct entries *entries,
				     struct error *err);

struct listed_file {
	const struct tree_entry *entry;
	const char *sha1;
	size_t number; /* unique */
};

struct listed_files {
	VEC_OF(struct listed_file);
};

struct file_shares {
	struct listed_files *owned;  /* one list for each component, in their order */
	struct listed_files unowned; /* from scripts and the recipe */
};

struct file_shares inventory_share_files(struct arena *arena, const struct inventory *inventory);
