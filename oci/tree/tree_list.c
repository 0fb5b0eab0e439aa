/* A tree's entries in order, with the names of each hard-linked file settled. */
#include "base/text/path.h"
#include "oci/tree/tree_state.h"

static int compare_paths(const void *a, const void *b)
{
	return strcmp((*(const struct tree_entry *const *)a)->path,
		      (*(const struct tree_entry *const *)b)->path);
}

void entries_sort(struct entries *entries)
{
	vec_sort(entries, compare_paths);
}

bool entries_find(const struct entries *entries, const char *path, size_t *place)
{
	size_t low = 0, high = entries->len;

	for (size_t at = *place + 1 < high ? *place + 1 : high / 2; low < high;
	     at = low + (high - low) / 2) {
		const int order = strcmp(path, entries->items[at]->path);

		if (!order) {
			*place = at;
			return true;
		}
		if (order < 0)
			high = at;
		else
			low = at + 1;
	}
	*place = low;
	return false;
}

/* Names whose content or owner was edited apart are no longer one file. */
static const char *inode_key(struct arena *arena, const struct tree_entry *entry)
{
	return arena_printf(arena, "%s %o %u %u %s\n%s", digest_hex(&entry->content.digest).text,
			    entry->mode, entry->uid, entry->gid, origin_text(entry->origin) ?: "",
			    entry->hardlink);
}

static void settle_hardlinks(struct arena *arena, struct entries *list)
{
	AUTO(arena) scratch = { 0 };
	struct map first_names = { 0 };

	vec_each (item, list) {
		if (!(*item)->hardlink)
			continue;
		struct tree_entry *copy = arena_copy(arena, *item, sizeof(**item));
		const char *key = inode_key(&scratch, copy);
		struct tree_entry *first = map_get(&first_names, key);

		copy->hardlink = NULL;
		if (first)
			copy->hardlink = first->hardlink = first->path;
		else
			map_put(&scratch, &first_names, key, copy);
		*item = copy;
	}
}

static void reverse(struct strings *paths)
{
	for (size_t low = 0, high = paths->len; low + 1 < high; low++, high--) {
		const char *swapped = paths->items[low];

		paths->items[low] = paths->items[high - 1];
		paths->items[high - 1] = swapped;
	}
}

/* Oldest first, since they were mostly added in order, which leaves nothing to sort. */
static struct strings sorted_paths(struct arena *arena, const struct path_list *list)
{
	struct strings paths = { 0 };

	for (; list; list = list->next)
		strings_push(arena, &paths, list->path);
	reverse(&paths);
	strings_sort_unique(&paths);
	return paths;
}

static struct entries entries_at(struct arena *arena, const struct tree *tree,
				 const struct strings *paths)
{
	struct entries entries = { 0 };

	vec_each (path, paths) {
		const struct tree_entry *entry = map_get(&tree->entries, *path);

		if (entry)
			vec_push(arena, &entries, entry);
	}
	return entries;
}

bool tree_edits_since(struct arena *arena, const struct tree *tree, uint64_t version, size_t most,
		      struct strings *out)
{
	const struct edit *edit = tree->edits;

	*out = (struct strings){ 0 };
	for (; edit && edit->version > version && out->len < most; edit = edit->earlier)
		strings_push(arena, out, edit->path);
	if ((edit ? edit->version : 0) != version)
		return false;
	reverse(out);
	strings_sort_unique(out);
	return true;
}

struct edits {
	VEC_OF(const struct edit *);
};

static int by_path_newest_last(const void *left, const void *right)
{
	const struct edit *a = *(const struct edit *const *)left;
	const struct edit *b = *(const struct edit *const *)right;

	return strcmp(a->path, b->path) ?: COMPARE(a->version, b->version);
}

static struct edits unsorted_edits(struct arena *arena, const struct tree *tree)
{
	struct edits edits = { 0 };
	const struct edit *edit;

	for (edit = tree->edits; edit && edit->version > tree->sorted_version; edit = edit->earlier)
		edits.len++;
	edits.items = arena_array(arena, const struct edit *, edits.len);
	edit = tree->edits;
	for (size_t i = edits.len; i-- > 0 && edit; edit = edit->earlier)
		edits.items[i] = edit;
	vec_sort(&edits, by_path_newest_last);
	return edits;
}

static void append_range(struct entries *list, const struct entries *from, size_t first, size_t end)
{
	if (first >= end)
		return;
	memcpy(list->items + list->len, from->items + first,
	       (end - first) * sizeof(const struct tree_entry *));
	list->len += end - first;
}

/* Merges the edits since the tree was last sorted into that list. */
static struct entries sorted_entries(struct arena *arena, const struct tree *tree)
{
	const struct entries *old = &tree->sorted;
	AUTO(arena) scratch = { 0 };
	const struct edits edits = unsorted_edits(&scratch, tree);
	struct entries list = { .cap = old->len + edits.len };
	size_t next = 0;

	list.items = arena_array(arena, const struct tree_entry *, list.cap);
	vec_each (item, &edits) {
		const struct edit *edit = *item;
		size_t place = next;

		if (item + 1 < edits.items + edits.len && streq(edit->path, item[1]->path))
			continue;
		bool is_before_next =
			next == old->len || strcmp(edit->path, old->items[next]->path) < 0;
		bool replaces = !is_before_next && entries_find(old, edit->path, &place);

		append_range(&list, old, next, place);
		next = place + replaces;
		if (edit->entry)
			list.items[list.len++] = edit->entry;
	}
	append_range(&list, old, next, old->len);
	return list;
}

void tree_sort(struct tree *tree)
{
	tree->sorted = sorted_entries(tree->arena, tree);
	tree->sorted_version = tree_version(tree);
}

struct entries tree_list(struct arena *arena, const struct tree *tree)
{
	struct entries list = sorted_entries(arena, tree);
	AUTO(arena) scratch = { 0 };
	const struct strings paths = tree_linked_paths(&scratch, tree);
	struct entries linked = entries_at(&scratch, tree, &paths);
	size_t place = 0;

	settle_hardlinks(arena, &linked);
	vec_each (entry, &linked)
		if (entries_find(&list, (*entry)->path, &place))
			list.items[place] = *entry;
	return list;
}

struct entries tree_list_some(struct arena *arena, const struct tree *tree,
			      const struct strings *paths)
{
	struct entries list = entries_at(arena, tree, paths);

	settle_hardlinks(arena, &list);
	return list;
}

struct entries tree_children(struct arena *arena, const struct tree *tree, const char *path)
{
	const struct strings paths = sorted_paths(arena, map_get(&tree->children, path));

	return entries_at(arena, tree, &paths);
}

static void add_subtree(struct arena *arena, const struct tree *tree, const struct tree_entry *top,
			struct entries *out)
{
	AUTO(arena) scratch = { 0 };

	vec_push(arena, out, top);
	if (!S_ISDIR(top->mode))
		return;
	const struct entries children = tree_children(&scratch, tree, top->path);

	vec_each (child, &children)
		add_subtree(arena, tree, *child, out);
}

struct entries tree_list_subtrees(struct arena *arena, const struct tree *tree,
				  const struct strings *paths)
{
	const struct entries tops = entries_at(arena, tree, paths);
	struct entries list = { 0 };

	vec_each (top, &tops)
		add_subtree(arena, tree, *top, &list);
	entries_sort(&list);
	return list;
}

struct strings tree_linked_paths(struct arena *arena, const struct tree *tree)
{
	return sorted_paths(arena, tree->linked);
}

void tree_name_hard_links(struct tree *tree)
{
	AUTO(arena) scratch = { 0 };
	const struct strings paths = tree_linked_paths(&scratch, tree);
	const struct entries linked = tree_list_some(&scratch, tree, &paths);

	vec_each (named, &linked) {
		const struct tree_entry *entry = map_get(&tree->entries, (*named)->path);

		if (!streq(entry->hardlink, (*named)->hardlink))
			tree_set(tree, entry->path,
				 arena_copy(tree->arena, *named, sizeof(**named)));
	}
}

size_t tree_remove_matching(struct tree *tree, const struct strings *patterns)
{
	AUTO(arena) scratch = { 0 };
	const struct entries entries = tree_list(&scratch, tree);
	struct strings matched = { 0 };

	vec_each (entry, &entries)
		vec_each (pattern, patterns)
			if (path_matches(*pattern, (*entry)->path))
				strings_push(&scratch, &matched, (*entry)->path);
	strings_sort_unique(&matched);
	vec_each (path, &matched)
		tree_remove(tree, *path);
	return matched.len;
}
