/* One entry of a tree on disk: its name, and then its content and metadata. For write.c. */
#pragma once

#include "oci/folder/folder.h"
#include "oci/tree/content.h"

/* One for each thread. A tree's parents are all real folders, so its paths cross no link. */
struct inode_writer {
	const struct materialize_options *options;
	int root;
	struct content_copier copier;
};

void inode_writer_release(struct inode_writer *writer);

/* Makes it empty, in the tree whose root is the folder @root. */
MUST_CHECK bool inode_create(int root, const struct tree_entry *entry, struct error *err);

/* Neither is for a hard link. @info describes the result, if that is a regular file. */
MUST_CHECK bool inode_fill(struct inode_writer *writer, const struct tree_entry *entry,
			   struct stat *info, struct error *err);
/* For a file that is whole already, but for its times. */
MUST_CHECK bool inode_reset_times(const struct inode_writer *writer, const struct tree_entry *entry,
				  struct stat *info, struct error *err);

/* Gives the open @fd all the metadata of @entry. */
MUST_CHECK bool inode_set_metadata(const struct inode_writer *writer, int fd,
				   const struct tree_entry *entry, struct error *err);
