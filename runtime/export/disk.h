/*
 * Root disks for virtual machines. A disk holds exactly a tree, and its bytes depend only on that
 * tree, the settings and the version of the program that makes its filesystem.
 */
#pragma once

#include "base/report.h"
#include "base/store/store.h"
#include "oci/tree/tree.h"

struct disk_format;

extern const struct disk_format disk_erofs, disk_squashfs, disk_ext4;

struct disk_settings {
	struct digest seed; /* stands in for the filesystem's random numbers */
	uint64_t size;	    /* ext4 only; zero means just large enough */
	const struct store *store;
	unsigned jobs;
	struct reporter *reporter;
};

/*
 * Streams the disk into @sink and sets @maker to the program that made it, with its version.
 * The tree is materialized on the way, so isolation_become_root() must have succeeded.
 */
MUST_CHECK bool disk_write(struct arena *arena, const struct disk_format *format,
			   const struct tree *tree, const struct disk_settings *settings,
			   struct sink sink, const char **maker, struct error *err);
