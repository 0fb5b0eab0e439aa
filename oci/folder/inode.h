/* One entry of a tree on disk: its name, and then its content and metadata. For write.c. */
#pragma once

#include "oci/folder/folder.h"
#include "oci/tree/content.h"

/* One for each thread. A tree's parents are all real folders, so its paths cross no link. */
struct inode_writer {
	const struct materialize_options *options;
	int folder;	/* at or above every entry that it is given */
	size_t skipped; /* the length of that folder's path, with its last slash */
	struct content_copier copier;
};

void inode_writer_release(struct inode_writer *writer);

/* @entry's path from the writer's folder. */
const char *inode_name(const struct inode_writer *writer, const struct tree_entry *entry);

/* Makes it empty. A hard link needs a writer at the root. */
MUST_CHECK bool inode_create(const struct inode_writer *writer, const struct tree_entry *entry,
			     struct error *err);

enum inode_state {
	INODE_MISSING,
	INODE_EMPTY,
	INODE_WHOLE, /* but for its times */
};

/* Does what is left. @info describes the result, if that is a regular file. Not for a hard link. */
MUST_CHECK bool inode_finish(struct inode_writer *writer, const struct tree_entry *entry,
			     enum inode_state state, struct stat *info, struct error *err);

/* Gives the open @fd all the metadata of @entry. */
MUST_CHECK bool inode_set_metadata(const struct inode_writer *writer, int fd,
				   const struct tree_entry *entry, struct error *err);
