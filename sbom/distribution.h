/* Which Linux distribution a tree holds, by its os-release file. */
#pragma once

#include "oci/tree/content.h"

struct linux_distribution {
	const char *name;    /* ID, such as "debian"; or NULL */
	const char *version; /* VERSION_ID, or else the code name; or NULL */
};

/* Leaves @out alone if the tree has no such file. */
MUST_CHECK bool distribution_of_tree(struct arena *arena, const struct tree *tree,
				     const struct store *store, struct linux_distribution *out,
				     struct error *err);

/* "debian" and "12" for "bookworm" or "bookworm-updates". False if it is no release's code name. */
bool distribution_of_code_name(struct str word, struct linux_distribution *out);
