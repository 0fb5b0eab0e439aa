#include "runtime/export/file.h"

#include "base/io/file.h"
#include "base/text/path.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SMALLEST_HOLE (64 * KIB)

static bool check_target(const char *path, struct error *err)
{
	struct stat info;
	bool exists = stat(path, &info) == 0;

	if (ends_with(path, "/") || (exists && S_ISDIR(info.st_mode))) {
		fail(err, FAULT_SYSTEM, "%s is a folder, and this format is one file", path);
		return fail_hint(err, "name the file itself with -o");
	}
	if (exists && !S_ISREG(info.st_mode)) {
		fail(err, FAULT_SYSTEM, "%s is not a regular file", path);
		return fail_hint(err,
				 "to write to a device or a pipe, redirect the output of -o -");
	}
	return true;
}

bool export_file_open(struct export_file *file, const char *path, struct error *err)
{
	char real[PATH_MAX];

	if (!check_target(path, err))
		return false;
	file->fd = -1;
	file->target = arena_strdup(&file->arena, realpath(path, real) ?: path);
	const char *folder = path_parent(&file->arena, file->target);

	if (!folder_create(folder, err))
		return false;
	/* A file without a name vanishes even if we are killed. Not every filesystem has them. */
	file->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
	if (file->fd >= 0)
		return true;
	file->temporary = file_temporary_name(&file->arena, file->target);
	file->fd = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	return file->fd >= 0 || fail_errno(err, "cannot create %s", path);
}

void export_file_stream(struct export_file *file, int fd)
{
	file->fd = fd;
}

static bool is_hole(const char *bytes, size_t len)
{
	return len >= SMALLEST_HOLE && !bytes[0] && memcmp(bytes, bytes + 1, len - 1) == 0;
}

static bool write_bytes(void *context, const void *bytes, size_t len, struct error *err)
{
	struct export_file *file = context;

	hasher_update(&file->hasher, bytes, len);
	file->size += len;
	if (file->target && is_hole(bytes, len) && lseek(file->fd, (off_t)len, SEEK_CUR) >= 0)
		return true;
	return fd_write_all(file->fd, bytes, len, err) ||
	       fail_within(err, "%s", file->target ?: "standard output");
}

struct sink export_file_sink(struct export_file *file)
{
	return (struct sink){ .write = write_bytes, .context = file };
}

struct blob export_file_finish(struct export_file *file)
{
	return (struct blob){ .digest = hasher_finish(&file->hasher), .size = file->size };
}

static bool give_name(struct export_file *file)
{
	if (file->temporary)
		return true;
	file->temporary = file_temporary_name(&file->arena, file->target);
	return linkat(AT_FDCWD, arena_printf(&file->arena, "/proc/self/fd/%d", file->fd), AT_FDCWD,
		      file->temporary, AT_SYMLINK_FOLLOW) == 0;
}

bool export_file_commit(struct export_file *file, struct error *err)
{
	if (!file->target)
		return true;
	/* Truncating gives the file its length if it ends in a hole. */
	if (ftruncate(file->fd, (off_t)file->size) != 0 || fsync(file->fd) != 0 ||
	    !give_name(file) || rename(file->temporary, file->target) != 0)
		return fail_errno(err, "cannot write %s", file->target);
	file->temporary = NULL;
	return true;
}

void export_file_release(struct export_file *file)
{
	if (file->temporary)
		unlink(file->temporary);
	if (file->target)
		fd_release(&file->fd);
	hasher_release(&file->hasher);
	arena_release(&file->arena);
	*file = (struct export_file){ 0 };
}
