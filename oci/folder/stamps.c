#include "oci/folder/stamps.h"

static struct digest identify(const struct tree_entry *entry)
{
	AUTO(hasher) hasher = { 0 };

	tree_entry_hash(&hasher, entry);
	return hasher_finish(&hasher);
}

struct stamp stamp_make(const struct tree_entry *entry, const struct stat *info)
{
	return (struct stamp){ entry, identify(entry), info->st_ino, info->st_ctim };
}

struct stamp *stamps_match(const struct stamps *stamps, const char *path, const struct stat *info)
{
	struct stamp *stamp = stamps ? map_get(&stamps->by_path, path) : NULL;

	return stamp && stamp->inode == info->st_ino && info->st_mtime == TREE_MTIME &&
			       stamp->changed.tv_sec == info->st_ctim.tv_sec &&
			       stamp->changed.tv_nsec == info->st_ctim.tv_nsec
		       ? stamp
		       : NULL;
}

/* On a tmpfs, a write through a mapping moves no time. Making the mapping moves the atime. */
bool stamp_vouches(const struct stamp *stamp, const struct stat *info)
{
	return info->st_atime == TREE_MTIME || stamp->content_confirmed;
}

bool stamp_is_for(const struct stamp *stamp, const struct tree_entry *entry)
{
	struct digest identity = identify(entry);

	return digest_eq(&stamp->identity, &identity);
}

void stamps_drop(struct stamps *stamps, const char *path)
{
	struct stamp *stamp = map_get(&stamps->by_path, path);

	if (stamp)
		stamp->inode = 0;
}
