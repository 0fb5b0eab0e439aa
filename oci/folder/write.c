#include "oci/folder/folder.h"

#include "base/io/file.h"
#include "base/pool.h"
#include "base/text/path.h"
#include "oci/folder/inode.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define FILES_PER_TASK 32
#define MOST_BYTES_IN_ORDER (4 * MIB)

/* Neighbouring entries of one folder, of which none is a folder. One thread finishes them. */
struct siblings {
	size_t first, end;
};

struct materializing {
	const struct materialize_options *options;
	int root, former;
	struct entries entries;
	uint8_t *states; /* an inode_state for each */
	struct stamp *stamps;
	VEC(struct siblings) tasks;
};

/* @former is the writer's folder in the former root, or -1. */
static bool move_from_former(const struct inode_writer *writer, int former,
			     const struct tree_entry *entry)
{
	const char *name = inode_name(writer, entry);
	struct stat info;

	if (former < 0 || !S_ISREG(entry->mode) || entry->hardlink ||
	    fstatat(former, name, &info, AT_SYMLINK_NOFOLLOW) != 0)
		return false;
	const struct stamp *stamp = stamps_match(writer->options->former, entry->path, &info);

	return stamp && stamp_vouches(stamp, &info) && stamp_is_for(stamp, entry) &&
	       renameat(former, name, writer->folder, name) == 0;
}

static size_t folder_len(const struct tree_entry *entry)
{
	return path_name(entry->path) - entry->path;
}

static int open_parent(int root, const struct tree_entry *entry)
{
	AUTO(arena) scratch = { 0 };

	return openat(root, arena_printf(&scratch, ".%.*s", (int)folder_len(entry), entry->path),
		      O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool finish_siblings(void *context, size_t index, struct error *err)
{
	const struct materializing *job = context;
	const struct siblings *task = &job->tasks.items[index];
	const struct tree_entry *first = job->entries.items[task->first];
	AUTO_FD former = job->former < 0 ? -1 : open_parent(job->former, first);
	AUTO_FD folder = open_parent(job->root, first);
	AUTO(inode_writer) writer = { .options = job->options,
				      .folder = folder,
				      .skipped = folder_len(first) };

	if (folder < 0)
		return fail_errno(err, "cannot open the folder of %s", first->path);
	for (size_t i = task->first; i < task->end; i++) {
		const struct tree_entry *entry = job->entries.items[i];
		enum inode_state state = job->states[i];
		struct stat info;

		if (tree_entry_is_hard_link(entry))
			continue;
		if (state == INODE_MISSING && move_from_former(&writer, former, entry))
			state = INODE_WHOLE;
		if (!inode_finish(&writer, entry, state, &info, err))
			return false;
		if (job->stamps && S_ISREG(entry->mode))
			job->stamps[i] = stamp_make(entry, &info);
	}
	return true;
}

static bool is_beside_or_below(const struct tree_entry *entry, const struct tree_entry *other)
{
	return strncmp(entry->path, other->path, folder_len(other)) == 0;
}

/* Of a folder, that is the folder alone. */
static struct siblings siblings_from(const struct entries *entries, size_t first)
{
	const struct tree_entry *const *items = entries->items;
	size_t end = first + 1;

	while (end < entries->len && !S_ISDIR(items[first]->mode) && !S_ISDIR(items[end]->mode) &&
	       folder_len(items[end]) == folder_len(items[first]) &&
	       is_beside_or_below(items[end], items[first]))
		end++;
	return (struct siblings){ first, end };
}

/* The order of a folder's listing can leak, so only the last names in it may be made late. */
static bool can_be_named_late(const struct entries *entries, struct siblings siblings)
{
	const struct tree_entry *const *items = entries->items;
	uint64_t size = 0;

	for (size_t i = siblings.first; i < siblings.end; i++) {
		size += items[i]->content.size;
		if (S_ISDIR(items[i]->mode) || items[i]->hardlink || size > MOST_BYTES_IN_ORDER)
			return false;
	}
	return siblings.end == entries->len ||
	       !is_beside_or_below(items[siblings.end], items[siblings.first]);
}

static bool make_names(struct materializing *job, const struct inode_writer *writer,
		       struct siblings siblings, struct error *err)
{
	for (size_t i = siblings.first; i < siblings.end; i++) {
		const struct tree_entry *entry = job->entries.items[i];

		if (job->states[i] != INODE_MISSING)
			continue;
		job->states[i] =
			move_from_former(writer, job->former, entry) ? INODE_WHOLE : INODE_EMPTY;
		if (job->states[i] == INODE_EMPTY && !inode_create(writer, entry, err))
			return false;
	}
	return true;
}

/* Makes the names that must come first, and shares out the rest of the work. */
static bool plan_tasks(struct arena *arena, struct materializing *job,
		       const struct inode_writer *writer, struct error *err)
{
	for (struct siblings next = { 0 }; next.end < job->entries.len;) {
		next = siblings_from(&job->entries, next.end);
		if (can_be_named_late(&job->entries, next)) {
			vec_push(arena, &job->tasks, next);
			continue;
		}
		if (!make_names(job, writer, next, err))
			return false;
		for (size_t i = next.first; i < next.end; i += FILES_PER_TASK)
			if (!S_ISDIR(job->entries.items[i]->mode))
				vec_push(arena, &job->tasks,
					 { i, MIN(i + FILES_PER_TASK, next.end) });
	}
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
	AUTO(inode_writer) writer = { .options = job->options, .folder = job->root, .skipped = 1 };
	AUTO(arena) scratch = { 0 };
	struct stat info;

	if (!content_prefetch(job->options->store, &job->entries, err))
		return false;
	job->stamps = stamps ? arena_array(arena, struct stamp, job->entries.len) : NULL;
	if (!plan_tasks(&scratch, job, &writer, err) ||
	    !pool_run(job->options->jobs, job->tasks.len, finish_siblings, job, err))
		return false;
	for (size_t i = job->entries.len; i-- > 0;) {
		const struct tree_entry *entry = job->entries.items[i];

		if (S_ISDIR(entry->mode) && !inode_finish(&writer, entry, INODE_EMPTY, &info, err))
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
	job.states = arena_array(arena, uint8_t, job.entries.len);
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
	job.states = arena_array(&scratch, uint8_t, stale->folders.len + written.len);
	vec_each (path, &stale->folders) {
		if (streq(*path, "/"))
			continue;
		job.states[job.entries.len] = INODE_EMPTY;
		vec_push(&scratch, &job.entries, tree_find(tree, *path));
	}
	vec_each (entry, &written)
		vec_push(&scratch, &job.entries, *entry);
	return write_entries(arena, &job, stamps, err);
}
