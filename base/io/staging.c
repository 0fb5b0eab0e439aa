#include "base/io/staging.h"

#include "base/io/file.h"
#include "base/pool.h"
#include "base/text/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#define REMOVERS 4

static bool is_named(int folder, const char *path)
{
	struct stat held, named;

	return fstat(folder, &held) == 0 && stat(path, &named) == 0 &&
	       held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

static int open_folder(const char *path)
{
	return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool folder_lock_take(struct folder_lock *lock, const char *path, int operation)
{
	for (;;) {
		int fd = open_folder(path);

		/* The lookup may have gone into a folder that was then replaced and emptied. */
		if (fd < 0 && errno == ENOENT)
			fd = open_folder(path);
		if (fd < 0)
			return false;
		int cause = flock(fd, operation) == 0 ? 0 : errno;

		if (!cause && is_named(fd, path)) {
			*lock = (struct folder_lock){ .is_held = true, .fd = fd };
			return true;
		}
		fd_release(&fd);
		errno = cause;
		if (cause && cause != EINTR)
			return false;
	}
}

void folder_lock_release(struct folder_lock *lock)
{
	if (!lock->is_held)
		return;
	flock(lock->fd, LOCK_UN); /* closing would not do while a child has the descriptor too */
	fd_release(&lock->fd);
	lock->is_held = false;
}

static bool is_mount_point(int folder)
{
	struct statx info;

	return statx(folder, "", AT_EMPTY_PATH, 0, &info) == 0 &&
	       info.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

bool staging_check_target(const char *target, struct error *err)
{
	AUTO_FD folder = open_folder(target);
	AUTO(arena) scratch = { 0 };
	struct strings names;

	if (folder < 0 && errno == ENOENT)
		return true;
	if (folder >= 0 && is_mount_point(folder)) {
		fail(err, FAULT_SYSTEM, "%s is a mount point, which cannot be replaced", target);
		return fail_hint(err, "choose a folder inside it with -o");
	}
	if (folder >= 0 && folder_list(&scratch, folder, &names, err) &&
	    (!names.len || strings_contain(&names, OUTPUT_MARKER)))
		return true;
	/* Another build has replaced it since we opened it, and is emptying what we hold. */
	if (file_exists(path_join(&scratch, target, OUTPUT_MARKER)))
		return true;
	fail(err, FAULT_SYSTEM, "%s exists, and imgbuild did not write it", target);
	return fail_hint(err, "move it away, or choose another folder with -o");
}

bool staging_begin(struct staging *staging, const char *target, struct error *err)
{
	struct arena *arena = &staging->arena;
	struct str name = str_from(target);
	char real[PATH_MAX];

	while (name.len > 1 && str_eat_suffix(&name, "/"))
		;
	staging->target = realpath(target, real) ? arena_strdup(arena, real) : str_dup(arena, name);
	if (!staging_check_target(target, err))
		return false;
	if (!temporary_create(&staging->folder, staging->target, err))
		return false;
	staging->path = staging->folder.path;
	return file_create(path_join(arena, staging->path, OUTPUT_MARKER),
			   str_from("imgbuild wrote this folder, and may replace it.\n"), 0666,
			   err);
}

/* Where two names cannot be exchanged, as on NFS, the target is briefly absent. */
static bool replace_in_two_steps(struct staging *staging, struct error *err)
{
	AUTO(temporary) aside = { 0 };

	if (!temporary_create(&aside, staging->target, err))
		return false;
	const char *old = path_join(&staging->arena, aside.path, "old");

	if (rename(staging->target, old) == 0 && rename(staging->path, staging->target) == 0)
		return true;
	fail_errno(err, "cannot replace %s", staging->target);
	rename(old, staging->target);
	return false;
}

static bool move_in_if_vacant(struct staging *staging, struct error *err)
{
	if (staging->is_in_place)
		return true;
	staging->is_in_place = rename(staging->path, staging->target) == 0;
	return staging->is_in_place || errno == ENOTEMPTY || errno == EEXIST ||
	       fail_errno(err, "cannot create %s", staging->target);
}

bool staging_claim(struct staging *staging, const char *subfolder, struct error *err)
{
	const char *path = path_join(&staging->arena, staging->target, subfolder);

	if (!move_in_if_vacant(staging, err))
		return false;
	if (staging->is_in_place || folder_lock_take(&staging->claim, path, LOCK_EX))
		return true;
	/* Nobody can add to a folder that is missing, or on which locks do not work. */
	if (errno == ENOENT || errno == ENOTDIR || errno == ENOLCK || errno == EBADF ||
	    errno == ENOSYS || errno == EOPNOTSUPP)
		return true;
	return fail_errno(err, "cannot lock %s", path);
}

static bool replace(struct staging *staging, struct error *err)
{
	if (!staging_check_target(staging->target, err))
		return false;
	if (renameat2(AT_FDCWD, staging->path, AT_FDCWD, staging->target, RENAME_EXCHANGE) == 0)
		return true;
	return errno == EINVAL || errno == ENOSYS
		       ? replace_in_two_steps(staging, err)
		       : fail_errno(err, "cannot replace %s", staging->target);
}

bool staging_commit(struct staging *staging, struct error *err)
{
	if (!move_in_if_vacant(staging, err))
		return false;
	staging->is_in_place = staging->is_in_place || replace(staging, err);
	folder_lock_release(&staging->claim);
	return staging->is_in_place;
}

struct removal {
	int folder;
	struct strings names;
};

static bool remove_one(void *context, size_t index, struct error *err UNUSED)
{
	const struct removal *removal = context;

	file_remove_all(removal->folder, removal->names.items[index]);
	return true;
}

/* The old folder has taken the new one's name. Freeing its files mostly waits for the disk. */
static void empty_replaced(struct staging *staging)
{
	AUTO_FD folder = open(staging->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct removal removal = { .folder = folder };
	AUTO(error) ignored = { 0 };

	if (folder >= 0 && folder_list(&staging->arena, folder, &removal.names, &ignored))
		(void)!pool_run(REMOVERS, removal.names.len, remove_one, &removal, &ignored);
}

void staging_release(struct staging *staging)
{
	folder_lock_release(&staging->claim);
	if (staging->is_in_place)
		empty_replaced(staging);
	temporary_release(&staging->folder);
	arena_release(&staging->arena);
	*staging = (struct staging){ 0 };
}
