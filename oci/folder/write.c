#include "oci/folder/folder.h"

#include "base/io/file.h"
#include "base/pool.h"
#include "oci/folder/inode.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define ENTRIES_PER_TASK 64

struct materializing {
	const struct materialize_options *options;
	int root, former;
	struct entries entries;
	bool *is_there; /* already, and only its metadata is to be set */
	struct stamp *stamps;
	struct pool *naming;
};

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

static size_t end_of_task(const struct materializing *job, size_t task)
{
	return MIN((task + 1) * ENTRIES_PER_TASK, job->entries.len);
}

static bool make_names(void *context, size_t task, struct error *err)
{
	const struct materializing *job = context;

	for (size_t i = task * ENTRIES_PER_TASK; i < end_of_task(job, task); i++) {
		job->is_there[i] |= move_from_former(job, job->entries.items[i]);
		if (!job->is_there[i] && !inode_create(job->root, job->entries.items[i], err))
			return false;
	}
	return true;
}

static bool finish_entry(const struct materializing *job, struct inode_writer *writer, size_t index,
			 struct error *err)
{
	const struct tree_entry *entry = job->entries.items[index];
	struct stat info;

	if (tree_entry_is_hard_link(entry))
		return true;
	if (job->is_there[index] && !S_ISDIR(entry->mode)
		    ? !inode_reset_times(writer, entry, &info, err)
		    : !inode_fill(writer, entry, &info, err))
		return false;
	if (job->stamps && S_ISREG(entry->mode))
		job->stamps[index] = stamp_make(entry, &info);
	return true;
}

/* Later names change the times of their folder, or of the file that they link to. */
static bool must_wait(const struct tree_entry *entry)
{
	return S_ISDIR(entry->mode) || entry->hardlink;
}

static bool finish_files(void *context, size_t task, struct error *err)
{
	const struct materializing *job = context;
	AUTO(inode_writer) writer = { .options = job->options, .root = job->root };

	if (!pool_wait(job->naming, task, task + 1, err))
		return false;
	for (size_t i = task * ENTRIES_PER_TASK; i < end_of_task(job, task); i++)
		if (!must_wait(job->entries.items[i]) && !finish_entry(job, &writer, i, err))
			return false;
	return true;
}

/* Names are made on one thread, since a folder's order and inode numbers can leak. */
static bool write_files(struct materializing job, struct error *err)
{
	const size_t tasks = howmany(job.entries.len, ENTRIES_PER_TASK);
	AUTO(pool) naming = { 0 };

	job.naming = &naming;
	pool_start(&naming, job.options->jobs > 1 && tasks > 1, tasks, make_names, &job);
	return pool_run(job.options->jobs, tasks, finish_files, &job, err);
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
	AUTO(inode_writer) writer = { .options = job->options, .root = job->root };

	if (!content_prefetch(job->options->store, &job->entries, err))
		return false;
	job->stamps = stamps ? arena_array(arena, struct stamp, job->entries.len) : NULL;
	if (!write_files(*job, err))
		return false;
	for (size_t i = job->entries.len; i-- > 0;) {
		const struct tree_entry *entry = job->entries.items[i];

		if (must_wait(entry) && !finish_entry(job, &writer, i, err))
			return false;
		if (stamps && job->stamps[i].entry)
			map_put(arena, &stamps->by_path, arena_strdup(arena, entry->path),
				&job->stamps[i]);
	}
	if (!inode_set_metadata(&writer, job->root, &tree_root, err))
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
