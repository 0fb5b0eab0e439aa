/* What differs between two trees, however each was layered. */
#pragma once

#include "oci/tree/tree.h"

/* An addition has no `from` and a removal no `to`. */
struct file_change {
	const char *path;
	const struct tree_entry *from, *to;
};

struct file_changes {
	VEC_OF(struct file_change);
};

/* Sorted by path. Origins, times and hard links are not compared. */
struct file_changes tree_diff(struct arena *arena, const struct tree *from, const struct tree *to);

/* "added", "removed", or what changed: "content", "mode 0644 -> 0755, owner 0:0 -> 1:1". */
const char *file_change_text(struct arena *arena, const struct file_change *change);
