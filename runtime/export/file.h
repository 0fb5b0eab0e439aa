/* The file that an export writes: it appears whole or not at all, and is hashed on the way. */
#pragma once

#include "base/digest.h"

/* Start it as `AUTO(export_file) file = { 0 };`. */
struct export_file {
	struct arena arena;
	const char *target;    /* NULL for a stream */
	const char *temporary; /* NULL while the file has no name */
	int fd;
	struct hasher hasher;
	uint64_t size;
};

/* @path may be a regular file, which the commit replaces. Anything else there is refused. */
MUST_CHECK bool export_file_open(struct export_file *file, const char *path, struct error *err);
/* Writes straight to @fd, which stays open. */
void export_file_stream(struct export_file *file, int fd);

struct sink export_file_sink(struct export_file *file);
/* Ends the writing, and says what was written. */
struct blob export_file_finish(struct export_file *file);
MUST_CHECK bool export_file_commit(struct export_file *file, struct error *err);
/* Discards a file that was not committed. */
void export_file_release(struct export_file *file);
