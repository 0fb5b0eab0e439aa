/* The inside of a tree, for the files that implement tree.h. Clones share all its lists. */
#pragma once

#include "base/memory/map.h"
#include "oci/tree/tree.h"

/* Paths, newest first. One may be there twice, or no longer in the tree. */
struct path_list {
	const char *path;
	const struct path_list *next;
};

/* A path was written or removed. */
struct edit {
	const char *path;
	const struct tree_entry *entry; /* NULL for a removal */
	uint64_t version; /* that this gave the tree; it rises, and no other edit has it */
	const struct edit *earlier;
};

struct tree {
	struct arena *arena;
	struct map entries;		/* by path; an entry never changes once added */
	struct map children;		/* a path_list for each folder, "" for the root */
	const struct path_list *linked; /* that were added with a `hardlink` */
	const struct edit *edits;
	struct tree_budget budget;
	uint64_t size;

	/* What is kept only so that work follows the edits, and not the size of the tree. */
	struct entries sorted; /* as it was at this version: */
	uint64_t sorted_version;
	struct map folder_digests; /* a folder has one only if all beneath it have */
};

/* Puts @entry at @path, whose parent is a real folder, or with NULL takes it away. */
void tree_set(struct tree *tree, const char *path, const struct tree_entry *entry);

/* What is directly in the folder at the real @path, sorted. */
struct entries tree_children(struct arena *arena, const struct tree *tree, const char *path);
