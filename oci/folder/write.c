#include "oci/folder/folder.h"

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
struct materializing {
	const struct materialize_options *options;
	int root, former;
	struct entries entries;
	bool *is_there; /* already, and only its metadata is to be set */
	struct stamp *stamps;
};

static bool fail_owner(const struct tree_entry *entry, struct error *err)
{
	fail_errno(err, "cannot give %s to %u:%u", entry->path, entry->uid, entry->gid);
	return errno == EINVAL &&
	       fail_hint(err,
			 "your ranges in /etc/subuid and /etc/subgid must be longer than that id");
}

static bool move_from_former(const struct materializing *job, const struct tree_entry *entry)
{
	const char *path = entry->path + 1;
	struct stat info;

	if (job->former < 0 || !S_ISREG(entry->mode) || entry->hardlink ||
	    fstatat(job->former, path, &info, AT_SYMLINK_NOFOLLOW) != 0)
		return false;
	const struct stamp *stamp = stamps_match(job->options->former, entry->path, &info);

	return stamp && stamp_vouches(stamp, &info) && stamp_is_for(stamp, entry) &&
	       renameat(job->former, path, job->root, path) == 0;
}

static bool create_inode(const struct materializing *job, const struct tree_entry *entry,
			 struct error *err)
{
	const char *path = entry->path + 1;
	int root = job->root, status;

	if (S_ISDIR(entry->mode))
		status = mkdirat(root, path, 0700);
	else if (S_ISLNK(entry->mode))
		status = symlinkat(entry->link, root, path);
	else if (tree_entry_is_hard_link(entry))
		status = linkat(root, entry->hardlink + 1, root, path, 0);
	else
		status = mknodat(root, path, (entry->mode & S_IFMT) | 0600, 0);
	return status == 0 || fail_errno(err, "cannot create %s", entry->path);
}

/* Without the capability, the kernel clears that bit for another group's file and says nothing. */
static bool check_setgid(int fd, const struct tree_entry *entry, struct error *err)
{
	struct stat info;

	if (!(entry->mode & S_ISGID) || (fstat(fd, &info) == 0 && info.st_mode & S_ISGID))
		return true;
	fail(err, FAULT_SYSTEM, "cannot set the setgid bit of %s", entry->path);
	return fail_hint(err, "give this container the capability FSETID, as with --cap-add");
}

/* In this order, since chown drops the setuid bit and capabilities. */
static bool set_metadata(const struct materializing *job, int fd, const struct tree_entry *entry,
			 struct error *err)
{
	bool keep_owner = job->options->keep_owner;

	if (!keep_owner && fchown(fd, entry->uid, entry->gid) != 0)
		return fail_owner(entry, err);
	vec_each (xattr, &entry->xattrs)
		if ((keep_owner ? starts_with(xattr->name, "user.")
				: xattr_is_portable(xattr->name)) &&
		    fsetxattr(fd, xattr->name, xattr->value.ptr, xattr->value.len, 0) != 0)
			return fail_errno(err, "cannot set %s on %s", xattr->name, entry->path);
	if (fchmod(fd, entry->mode & (keep_owner ? 01777 : 07777)) != 0 ||
	    futimens(fd, constant_times) != 0)
		return fail_errno(err, "cannot set the mode and time of %s", entry->path);
	return keep_owner || check_setgid(fd, entry, err);
}

static bool set_times(const struct materializing *job, const struct tree_entry *entry,
		      struct error *err)
{
	return utimensat(job->root, entry->path + 1, constant_times, AT_SYMLINK_NOFOLLOW) == 0 ||
	       fail_errno(err, "cannot set the time of %s", entry->path);
}

static bool finish_entry(const struct materializing *job, const struct tree_entry *entry,
			 struct error *err)
{
	const char *path = entry->path + 1;

	if (S_ISLNK(entry->mode)) {
		if (!job->options->keep_owner &&
		    fchownat(job->root, path, entry->uid, entry->gid, AT_SYMLINK_NOFOLLOW) != 0)
			return fail_owner(entry, err);
		return set_times(job, entry, err);
	}
	if (tree_entry_is_hard_link(entry))
		return true;
	AUTO_FD fd = openat(job->root, path,
			    (S_ISREG(entry->mode) ? O_WRONLY : O_RDONLY | O_NONBLOCK) | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(err, "cannot open %s", entry->path);
	if (!content_copy(job->options->store, entry, fd, err))
		return fail_within(err, "%s", entry->path);
	return set_metadata(job, fd, entry, err);
}

static bool finish_file(const struct materializing *job, size_t index, struct error *err)
{
	const struct tree_entry *entry = job->entries.items[index];
	struct stat info;

	if (!(job->is_there[index] ? set_times : finish_entry)(job, entry, err))
		return false;
	if (job->stamps && S_ISREG(entry->mode) && !tree_entry_is_hard_link(entry) &&
	    fstatat(job->root, entry->path + 1, &info, AT_SYMLINK_NOFOLLOW) == 0)
		job->stamps[index] = stamp_make(entry, &info);
	return true;
}

static bool finish_files(void *context, size_t task, struct error *err)
{
	const struct materializing *job = context;
	size_t first = task * FILES_PER_TASK, end = MIN(first + FILES_PER_TASK, job->entries.len);

	for (size_t i = first; i < end; i++)
		if (!S_ISDIR(job->entries.items[i]->mode) && !finish_file(job, i, err))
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

static bool write_entries(struct arena *arena, struct materializing *job, struct stamps *stamps,
			  struct error *err)
{
	const size_t count = job->entries.len;

	if (!content_prefetch(job->options->store, &job->entries, err))
		return false;
	job->stamps = stamps ? arena_array(arena, struct stamp, count) : NULL;
	/* Names are made on one thread, since the order of a folder's listing can leak. */
	for (size_t i = 0; i < count; i++) {
		job->is_there[i] |= move_from_former(job, job->entries.items[i]);
		if (!job->is_there[i] && !create_inode(job, job->entries.items[i], err))
			return false;
	}
	if (!pool_run(job->options->jobs, howmany(count, FILES_PER_TASK), finish_files, job, err))
		return false;
	for (size_t i = count; i-- > 0;) {
		const struct tree_entry *entry = job->entries.items[i];

		if (S_ISDIR(entry->mode) && !finish_entry(job, entry, err))
			return false;
		if (stamps && job->stamps[i].entry)
			map_put(arena, &stamps->by_path, arena_strdup(arena, entry->path),
				&job->stamps[i]);
	}
	if (!set_metadata(job, job->root, &tree_root, err))
		return false;
	if (stamps)
		await_clock_tick();
	return true;
}

bool folder_materialize(struct arena *arena, const char *path, const struct tree *tree,
			const struct materialize_options *options, struct stamps *stamps,
			struct error *err)
{
	AUTO_FD root = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_FD former = options->former ? open(options->former->folder, O_PATH | O_CLOEXEC) : -1;
	struct materializing job = { .options = options,
				     .root = root,
				     .former = former,
				     .entries = tree_list(arena, tree) };

	if (root < 0)
		return fail_errno(err, "cannot open %s", path);
	/* A default ACL on the host's folder would pass to everything in it. */
	fremovexattr(root, "system.posix_acl_default");
	job.is_there = arena_array(arena, bool, job.entries.len);
	if (!write_entries(arena, &job, stamps, err))
		return false;
	if (stamps)
		stamps->folder = path;
	return true;
}

bool folder_update(struct arena *arena, const struct tree *tree, const struct folder_parts *stale,
		   const struct materialize_options *options, struct stamps *stamps,
		   struct error *err)
{
	AUTO_FD root = open(stamps->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct materializing job = { .options = options, .root = root, .former = -1 };
	AUTO(arena) scratch = { 0 };
	const struct entries written = tree_list_subtrees(&scratch, tree, &stale->subtrees);

	if (root < 0)
		return fail_errno(err, "cannot open %s", stamps->folder);
	vec_each (path, &stale->subtrees)
		if (!file_remove_all(root, *path + 1))
			return fail_errno(err, "cannot remove %s", *path);
	job.is_there = arena_array(&scratch, bool, stale->folders.len + written.len);
	vec_each (path, &stale->folders) {
		if (streq(*path, "/"))
			continue;
		job.is_there[job.entries.len] = true;
		vec_push(&scratch, &job.entries, tree_find(tree, *path));
	}
	vec_each (entry, &written)
		vec_push(&scratch, &job.entries, *entry);
	return write_entries(arena, &job, stamps, err);
}
