/* What turns one tree into another: the result of an operation, or the content of a layer. */
#pragma once

#include "oci/tree/tree.h"

struct tree_changes {
	struct strings removed; /* each with all beneath it, before anything is written */
	struct entries written; /* as tree_list() gives them */
};

enum tree_comparison {
	COMPARE_WITH_ORIGINS,
	COMPARE_FILES_ONLY, /* what a container can see */
};

/*
 * Both lists are sorted, and borrow from the trees. A path that changes its type is removed as
 * well as written. If one name of a hard-linked file is written, all of them are.
 */
struct tree_changes tree_changes_between(struct arena *arena, const struct tree *from,
					 const struct tree *to, enum tree_comparison comparison);

/* @changes must have been made from a tree with the same tree_digest(). */
MUST_CHECK bool tree_changes_apply(struct tree *tree, const struct tree_changes *changes,
				   struct error *err);
/* The same through tree_adopt(), for changes that last as long as @tree. */
MUST_CHECK bool tree_changes_adopt(struct tree *tree, const struct tree_changes *changes,
				   struct error *err);
