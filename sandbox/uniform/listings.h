/*
 * Folders as a command reads them: sorted by name, whatever the filesystem's own order.
 *
 * The first read takes a listing of the whole folder. The descriptor's offset then names that
 * listing and a place in it, so it is shared and rewound as the kernel's own would be.
 */
#pragma once

#include "base/memory/buf.h"

#include <sys/types.h>

#define LISTINGS_KEPT 4096

/* Those that were begun and not read to their end. Start it as `AUTO(listings) all = { 0 };`. */
struct listings {
	struct listing *kept[LISTINGS_KEPT];
	uint64_t count; /* of all that were ever taken */
	uint64_t size;	/* of the kept */
};

void listings_release(struct listings *listings);

enum dirent_layout {
	DIRENT_64,
	DIRENT_OLD, /* of getdents(2), with the type at the end */
};

/*
 * Appends what getdents64(2) would give at *@offset of @folder in @room bytes, and advances
 * *@offset. Returns 0 or an errno value. The descriptor's own offset is left anywhere.
 */
int listings_read(struct listings *listings, int folder, off_t *offset, enum dirent_layout layout,
		  size_t room, struct buf *out);
