/*
 * Temporary folders that cannot be left behind for good. Each is locked while its owner lives, so
 * whoever comes next can tell one that a killed process abandoned, and removes it.
 */
#pragma once

#include "base/error.h"
#include "base/memory/arena.h"

struct temporary {
	char *path; /* NULL until created */
	int fd;	    /* the open folder, which holds the lock */
};

/* Makes an empty, hidden folder beside @path, first sweeping the folder that holds both. */
MUST_CHECK bool temporary_create(struct temporary *temporary, const char *path, struct error *err);
/* Removes whatever has its name by now. */
void temporary_release(struct temporary *temporary);
/* Releases it without removing it, as a child does with its parent's. */
void temporary_disown(struct temporary *temporary);

/* Removes the abandoned ones in @folder, and nothing else. */
void temporary_sweep(const char *folder);

/* Copies up to @room of the folders in which this process has made one. Async-signal-safe. */
size_t temporary_places(const char **out, size_t room);
