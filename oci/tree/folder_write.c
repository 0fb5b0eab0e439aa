#include "oci/tree/folder.h"

#include "base/io/file.h"
#include "base/pool.h"
#include "oci/tree/content.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define FILES_PER_TASK 32

static const struct timespec constant_times[] = { { TREE_MTIME, 0 }, { TREE_MTIME, 0 } };

/* A tree's parents are all real folders, so these relative paths cross no link. */
struct laying {
	const struct folder_laying *options;
	int root, former;
	struct entries entries;
	bool *moved;
	struct stamp *stamps;
};

static bool fail_owner(const struct tree_entry *entry, struct error *err)
{
	fail_errno(err, "cannot give %s to %u:%u", entry->path, entry->uid, entry->gid);
	return errno == EINVAL &&
	       fail_hint(err,
			 "your ranges in /etc/subuid and /etc/subgid must be longer than that id");
}

static bool move_from_former(const struct laying *laying, const struct tree_entry *entry)
{
	const char *path = entry->path + 1;
	struct stat info;

	if (laying->former < 0 || !S_ISREG(entry->mode) || entry->hardlink ||
	    fstatat(laying->former, path, &info, AT_SYMLINK_NOFOLLOW) != 0)
		return false;
	const struct stamp *stamp = stamps_match(laying->options->former, entry->path, &info);

	return stamp && stamp_vouches(stamp, &info) && stamp_is_for(stamp, entry) &&
	       renameat(laying->former, path, laying->root, path) == 0;
}

static bool create_inode(const struct laying *laying, const struct tree_entry *entry,
			 struct error *err)
{
	const char *path = entry->path + 1;
	int root = laying->root, status;

	if (S_ISDIR(entry->mode))
		status = mkdirat(root, path, 0700);
	else if (S_ISLNK(entry->mode))
		status = symlinkat(entry->link, root, path);
	else if (tree_entry_is_further_name(entry))
		status = linkat(root, entry->hardlink + 1, root, path, 0);
	else
		status = mknodat(root, path, (entry->mode & S_IFMT) | 0600, 0);
	return status == 0 || fail_errno(err, "cannot create %s", entry->path);
}

/* In this order, since chown drops the setuid bit and capabilities. */
static bool set_metadata(const struct laying *laying, int fd, const struct tree_entry *entry,
			 struct error *err)
{
	bool keep_owner = laying->options->keep_owner;

	if (!keep_owner && fchown(fd, entry->uid, entry->gid) != 0)
		return fail_owner(entry, err);
	vec_each (xattr, &entry->xattrs)
		if ((keep_owner ? starts_with(xattr->name, "user.")
				: xattr_is_portable(xattr->name)) &&
		    fsetxattr(fd, xattr->name, xattr->value.ptr, xattr->value.len, 0) != 0)
			return fail_errno(err, "cannot set %s on %s", xattr->name, entry->path);
	return (fchmod(fd, entry->mode & (keep_owner ? 01777 : 07777)) == 0 &&
		futimens(fd, constant_times) == 0) ||
	       fail_errno(err, "cannot set the mode and time of %s", entry->path);
}

static bool set_times(const struct laying *laying, const struct tree_entry *entry,
		      struct error *err)
{
	return utimensat(laying->root, entry->path + 1, constant_times, AT_SYMLINK_NOFOLLOW) == 0 ||
	       fail_errno(err, "cannot set the time of %s", entry->path);
}

static bool finish_entry(const struct laying *laying, const struct tree_entry *entry,
			 struct error *err)
{
	const char *path = entry->path + 1;

	if (S_ISLNK(entry->mode)) {
		if (!laying->options->keep_owner &&
		    fchownat(laying->root, path, entry->uid, entry->gid, AT_SYMLINK_NOFOLLOW) != 0)
			return fail_owner(entry, err);
		return set_times(laying, entry, err);
	}
	if (tree_entry_is_further_name(entry))
		return true;
	AUTO_FD fd = openat(laying->root, path,
			    (S_ISREG(entry->mode) ? O_WRONLY : O_RDONLY | O_NONBLOCK) | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(err, "cannot open %s", entry->path);
	if (!content_copy(laying->options->store, entry, fd, err))
		return fail_within(err, "%s", entry->path);
	return set_metadata(laying, fd, entry, err);
}

static bool finish_file(const struct laying *laying, size_t index, struct error *err)
{
	const struct tree_entry *entry = laying->entries.items[index];
	struct stat info;

	if (!(laying->moved[index] ? set_times : finish_entry)(laying, entry, err))
		return false;
	if (laying->stamps && S_ISREG(entry->mode) && !tree_entry_is_further_name(entry) &&
	    fstatat(laying->root, entry->path + 1, &info, AT_SYMLINK_NOFOLLOW) == 0)
		laying->stamps[index] = stamp_make(entry, &info);
	return true;
}

static bool finish_files(void *context, size_t task, struct error *err)
{
	const struct laying *laying = context;
	size_t first = task * FILES_PER_TASK,
	       end = MIN(first + FILES_PER_TASK, laying->entries.len);

	for (size_t i = first; i < end; i++)
		if (!S_ISDIR(laying->entries.items[i]->mode) && !finish_file(laying, i, err))
			return false;
	return true;
}

/* File times come from a coarse clock; once it ticks, any change gives a new ctime. */
static void await_clock_tick(void)
{
	struct timespec tick;

	if (clock_getres(CLOCK_REALTIME_COARSE, &tick) == 0)
		nanosleep(&tick, NULL);
}

bool folder_lay(struct arena *arena, const char *path, const struct tree *tree,
		const struct folder_laying *options, struct stamps *stamps, struct error *err)
{
	AUTO_FD root = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_FD former = options->former ? open(options->former->folder, O_PATH | O_CLOEXEC) : -1;
	struct laying laying = { options, root, former, tree_list(arena, tree) };
	size_t count = laying.entries.len;

	if (root < 0)
		return fail_errno(err, "cannot open %s", path);
	/* A default ACL on the host's folder would pass to everything in it. */
	fremovexattr(root, "system.posix_acl_default");
	laying.moved = arena_array(arena, bool, count);
	laying.stamps = stamps ? arena_array(arena, struct stamp, count) : NULL;

	/* Names are made on one thread, since the order of a folder's listing can leak. */
	for (size_t i = 0; i < count; i++) {
		laying.moved[i] = move_from_former(&laying, laying.entries.items[i]);
		if (!laying.moved[i] && !create_inode(&laying, laying.entries.items[i], err))
			return false;
	}
	if (!pool_run(options->jobs, howmany(count, FILES_PER_TASK), finish_files, &laying, err))
		return false;
	for (size_t i = count; i-- > 0;) {
		const struct tree_entry *entry = laying.entries.items[i];

		if (S_ISDIR(entry->mode) && !finish_entry(&laying, entry, err))
			return false;
		if (stamps && laying.stamps[i].entry)
			map_put(arena, &stamps->by_path, arena_strdup(arena, entry->path),
				&laying.stamps[i]);
	}
	if (!set_metadata(&laying, root, tree_find(tree, "/"), err))
		return false;
	if (stamps) {
		stamps->folder = path;
		await_clock_tick();
	}
	return true;
}
