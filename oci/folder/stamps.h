/* How each file of a folder stood when it was materialized, so that it need not be read again. */
#pragma once

#include "base/memory/map.h"
#include "oci/tree/tree.h"

struct stamp {
	const struct tree_entry *entry; /* only while the materialized tree lives */
	struct digest identity;		/* of that entry */
	ino_t inode;
	struct timespec changed;
	bool content_confirmed; /* by a scan, since it was last used */
};

struct stamps {
	const char *folder;
	struct map by_path;
};

struct stamp stamp_make(const struct tree_entry *entry, const struct stat *info);

/* The stamp of the file at @path, unless @info shows a change. @stamps may be NULL. */
struct stamp *stamps_match(const struct stamps *stamps, const char *path, const struct stat *info);

/* Whether the content of a file that matches its stamp must still be the entry's. */
bool stamp_vouches(const struct stamp *stamp, const struct stat *info);

/* Whether it was made for an entry that a container cannot tell from @entry. */
bool stamp_is_for(const struct stamp *stamp, const struct tree_entry *entry);
/* So that the file at @path is read again, whatever its times say. */
void stamps_drop(struct stamps *stamps, const char *path);
