#include "oci/folder/tracker.h"

#include "base/text/path.h"
#include "oci/folder/watch.h"

#include <linux/limits.h>
#include <stdlib.h>
#include <sys/xattr.h>

/* Past this, moving the unchanged files to a new folder is about as fast. */
#define MOST_EDITS 50000

struct tracker {
	struct folder_watch watch;
	struct strings skipped;
	uint64_t version; /* of the tree that the folder was made to hold */
	struct arena arena;
	struct folder_parts touched; /* since then */
	bool is_unsure;		     /* whether that is all */
};

/* A scan may not find other attributes as they were written, and so would not keep them. */
static bool reads_back_the_same(const struct tree_entry *entry)
{
	vec_each (xattr, &entry->xattrs)
		if (!S_ISREG(entry->mode) || !streq(xattr->name, "security.capability"))
			return false;
	return true;
}

static bool is_skipped(const struct tracker *tracker, const char *path)
{
	vec_each (skipped, &tracker->skipped)
		if (path_is_within(path, *skipped))
			return true;
	return false;
}

static bool watch_entries(struct tracker *tracker, const struct entries *entries)
{
	vec_each (entry, entries) {
		if (is_skipped(tracker, (*entry)->path))
			continue;
		if (!reads_back_the_same(*entry) ||
		    (S_ISDIR((*entry)->mode) && !folder_watch_add(&tracker->watch, (*entry)->path)))
			return false;
	}
	return true;
}

struct tracker *tracker_start(const struct tree *tree, struct stamps *stamps,
			      const struct strings *skipped)
{
	struct tracker *tracker = heap_alloc(sizeof(*tracker));
	AUTO(arena) scratch = { 0 };
	const struct entries entries = tree_list(&scratch, tree);

	tracker->version = tree_version(tree);
	if (folder_watch_open(&tracker->watch, stamps->folder)) {
		strings_extend(&tracker->watch.arena, &tracker->skipped, skipped);
		if (folder_watch_add(&tracker->watch, "/") && watch_entries(tracker, &entries))
			return tracker;
	}
	tracker_free(tracker);
	return NULL;
}

void tracker_free(struct tracker *tracker)
{
	if (!tracker)
		return;
	folder_watch_release(&tracker->watch);
	arena_release(&tracker->arena);
	free(tracker);
}

void tracker_begin(struct tracker *tracker)
{
	folder_watch_clear(&tracker->watch);
}

void tracker_poll(struct tracker *tracker)
{
	folder_watch_poll(&tracker->watch);
}

static const char *on_host(struct arena *arena, const struct tracker *tracker, const char *path)
{
	return arena_printf(arena, "%s%s", tracker->watch.root, path);
}

static bool is_folder_in(const struct tree *tree, const char *path)
{
	const struct tree_entry *entry = tree_find(tree, path);

	return entry && S_ISDIR(entry->mode) && streq(entry->path, path);
}

static bool has_parent_in(const struct map *set, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		if (map_get_str(set, (struct str){ path, slash - path }))
			return true;
	return false;
}

/* Leaves out what lies beneath a subtree, so that all parents of the rest are real folders. */
static void settle(struct folder_parts *parts)
{
	struct strings *lists[] = { &parts->subtrees, &parts->folders };
	AUTO(arena) scratch = { 0 };
	struct map subtrees = { 0 };

	vec_each (path, &parts->subtrees)
		map_add(&scratch, &subtrees, *path);
	for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
		size_t kept = 0;

		vec_each (path, lists[i])
			if (!has_parent_in(&subtrees, *path) &&
			    (lists[i] == &parts->subtrees || !map_get(&subtrees, *path)))
				lists[i]->items[kept++] = *path;
		lists[i]->len = kept;
		strings_sort_unique(lists[i]);
	}
}

static bool has_changed(const struct tracker *tracker, const struct watch_event *event)
{
	AUTO(arena) scratch = { 0 };
	struct stat info;

	if (is_skipped(tracker, event->path))
		return false;
	if (event->is_replaced || event->has_new_metadata)
		return true;
	return lstat(on_host(&scratch, tracker, event->path), &info) != 0 ||
	       info.st_atime != TREE_MTIME || info.st_atim.tv_nsec;
}

static bool has_hard_link(const struct entries *entries)
{
	vec_each (entry, entries)
		if ((*entry)->hardlink)
			return true;
	return false;
}

void tracker_end(struct tracker *tracker, const struct tree *tree, struct stamps *stamps,
		 bool may_have_linked)
{
	struct folder_parts *touched = &tracker->touched;
	const struct watch_event *event;
	AUTO(arena) scratch = { 0 };

	folder_watch_poll(&tracker->watch);
	for (size_t cursor = 0; (event = map_next(&tracker->watch.events, &cursor));) {
		if (!has_changed(tracker, event))
			continue;
		bool stays = !event->is_replaced && is_folder_in(tree, event->path);

		strings_push(&tracker->arena, stays ? &touched->folders : &touched->subtrees,
			     arena_strdup(&tracker->arena, event->path));
		stamps_drop(stamps, event->path);
	}
	settle(touched);
	const struct entries replaced = tree_list_subtrees(&scratch, tree, &touched->subtrees);

	if (has_hard_link(&replaced)) {
		const struct strings linked = tree_linked_paths(&scratch, tree);

		vec_each (path, &linked)
			stamps_drop(stamps, *path);
		tracker->is_unsure = true;
	}
	if (tracker->watch.has_missed)
		stamps->by_path = (struct map){ 0 };
	tracker->is_unsure |= may_have_linked || tracker->watch.has_missed;
}

const struct folder_parts *tracker_touched(const struct tracker *tracker)
{
	return tracker->is_unsure ? NULL : &tracker->touched;
}

/* Setting a folder's metadata would leave them there. */
static bool has_own_xattrs(const char *path)
{
	char names[XATTR_LIST_MAX];
	ssize_t len = llistxattr(path, names, sizeof(names));

	for (struct str rest = { names, len > 0 ? len : 0 }, name; str_next(&rest, '\0', &name);)
		if (xattr_is_portable(name.ptr))
			return true;
	return false;
}

static void add_edit(struct arena *arena, const struct tracker *tracker, const struct tree *tree,
		     const char *path, struct folder_parts *parts)
{
	struct stat info;
	bool stays = is_folder_in(tree, path) && lstat(on_host(arena, tracker, path), &info) == 0 &&
		     S_ISDIR(info.st_mode);

	if (!is_skipped(tracker, path))
		strings_push(arena, stays ? &parts->folders : &parts->subtrees, path);
}

static bool can_write(struct arena *arena, const struct tracker *tracker, const struct tree *tree,
		      const struct folder_parts *parts)
{
	const struct entries entries = tree_list_subtrees(arena, tree, &parts->subtrees);

	vec_each (entry, &entries)
		if ((*entry)->hardlink || !reads_back_the_same(*entry))
			return false;
	vec_each (path, &parts->folders)
		if (tree_find(tree, *path)->xattrs.len ||
		    has_own_xattrs(on_host(arena, tracker, *path)))
			return false;
	return true;
}

const struct folder_parts *tracker_stale(struct arena *arena, const struct tracker *tracker,
					 const struct tree *tree)
{
	struct folder_parts *parts = arena_new(arena, struct folder_parts);
	struct strings edited;

	if (tracker->is_unsure ||
	    !tree_edits_since(arena, tree, tracker->version, MOST_EDITS, &edited))
		return NULL;
	strings_extend(arena, &parts->subtrees, &tracker->touched.subtrees);
	strings_extend(arena, &parts->folders, &tracker->touched.folders);
	vec_each (path, &edited)
		add_edit(arena, tracker, tree, *path, parts);
	/* Their times move with what is in them. */
	strings_push(arena, &parts->folders, "/");
	vec_each (path, &parts->subtrees)
		strings_push(arena, &parts->folders, path_parent(arena, *path));
	settle(parts);
	return can_write(arena, tracker, tree, parts) ? parts : NULL;
}

bool tracker_follow(struct tracker *tracker, const struct tree *tree,
		    const struct folder_parts *updated)
{
	AUTO(arena) scratch = { 0 };
	const struct entries written = tree_list_subtrees(&scratch, tree, &updated->subtrees);

	arena_release(&tracker->arena);
	tracker->touched = (struct folder_parts){ 0 };
	tracker->version = tree_version(tree);
	return watch_entries(tracker, &written);
}
