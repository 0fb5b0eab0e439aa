/* Files and folders on the host. Descriptors opened here are close-on-exec. */
#pragma once

#include "base/memory/buf.h"
#include "base/memory/vec.h"

#include <sys/types.h>

#define AUTO_FD __attribute__((cleanup(fd_release))) int
void fd_release(int *fd);

MUST_CHECK bool fd_write_all(int fd, const void *bytes, size_t len, struct error *err);
/* @fd must outlive the sink. */
struct sink fd_sink(const int *fd);
/* Reads to the end. Fails with FAULT_INPUT past @max_size. The result is NUL-terminated. */
MUST_CHECK bool fd_read_all(struct arena *arena, int fd, uint64_t max_size, struct str *out,
			    struct error *err);
/* Both take exactly @size bytes from @offset, leaving the source's position alone. */
MUST_CHECK bool fd_stream(int fd, uint64_t offset, uint64_t size, struct sink sink,
			  struct error *err);
MUST_CHECK bool fd_copy(int from, uint64_t offset, uint64_t size, int to, struct error *err);

/* openat2(), returning -1 and errno. @resolve is RESOLVE_IN_ROOT, RESOLVE_BENEATH or the like. */
int file_open_under(int dirfd, const char *path, int flags, mode_t mode, uint64_t resolve);

bool file_exists(const char *path);
bool file_is_folder(const char *path);
MUST_CHECK bool file_read(struct arena *arena, const char *path, uint64_t max_size, struct str *out,
			  struct error *err);
/* Creates @path, which must not exist. For scratch and for folders not yet published. */
MUST_CHECK bool file_create(const char *path, struct str content, mode_t mode, struct error *err);
/* The same, flushed to disk if @durable. Its errors leave naming the file to the caller. */
MUST_CHECK bool file_write_new(const char *path, struct str content, mode_t mode, bool durable,
			       struct error *err);
/* A name beside @path that no other process will choose. */
char *file_temporary_name(struct arena *arena, const char *path);

/* Creates @path and its missing parents. */
MUST_CHECK bool folder_create(const char *path, struct error *err);
/* The names in an open folder, sorted, without "." and "..". */
MUST_CHECK bool folder_list(struct arena *arena, int dirfd, struct strings *out, struct error *err);
/* Removes a file or a whole folder, following no link. False, with errno, if any is left. */
bool file_remove_all(int dirfd, const char *path);
