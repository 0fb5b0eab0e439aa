#include "oci/tree/changes.h"

#include "base/memory/map.h"
#include "base/text/path.h"

#include <sys/stat.h>

/* From here on, going through a whole tree costs little beside the edits themselves. */
#define MANY_EDITS 2000

static bool is_same_type(const struct tree_entry *a, const struct tree_entry *b)
{
	return (a->mode & S_IFMT) == (b->mode & S_IFMT);
}

static bool is_unchanged(const struct tree_entry *old, const struct tree_entry *new,
			 enum tree_comparison comparison)
{
	return old && tree_entry_same(old, new) && streq(old->hardlink, new->hardlink) &&
	       (comparison == COMPARE_FILES_ONLY || old->origin == new->origin);
}

/* What lay in a folder that is gone needs no mention of its own. */
static bool parent_stays(const struct tree *to, const char *path)
{
	AUTO(arena) scratch = { 0 };
	const char *parent = path_parent(&scratch, path);
	const struct tree_entry *folder = tree_find(to, parent);

	return folder && S_ISDIR(folder->mode) && streq(folder->path, parent);
}

static bool is_among(const struct map *first_names, const struct tree_entry *entry)
{
	return entry && entry->hardlink && map_get(first_names, entry->hardlink);
}

/* Two trees' lists, without some of the entries that they share. */
struct sides {
	struct entries old, new;
};

static struct sides list_sides(struct arena *scratch, struct arena *arena, const struct tree *from,
			       const struct tree *to)
{
	struct strings paths;

	if (!tree_edits_since(scratch, to, tree_version(from), MANY_EDITS, &paths))
		return (struct sides){ .old = tree_list(scratch, from),
				       .new = tree_list(arena, to) };
	const struct strings linked = tree_linked_paths(scratch, to);

	strings_extend(scratch, &paths, &linked);
	strings_sort_unique(&paths);
	return (struct sides){ .old = tree_list_some(scratch, from, &paths),
			       .new = tree_list_some(arena, to, &paths) };
}

struct tree_changes tree_changes_between(struct arena *arena, const struct tree *from,
					 const struct tree *to, enum tree_comparison comparison)
{
	AUTO(arena) scratch = { 0 };
	const struct sides sides = list_sides(&scratch, arena, from, to);
	bool *is_written = arena_array(&scratch, bool, sides.new.len);
	struct map relinked = { 0 }; /* files with several names, by the first */
	struct tree_changes changes = { 0 };

	for (size_t i = 0, j = 0; i < sides.old.len || j < sides.new.len;) {
		const struct tree_entry *old = i < sides.old.len ? sides.old.items[i] : NULL;
		const struct tree_entry *new = j < sides.new.len ? sides.new.items[j] : NULL;
		int order = old && new ? strcmp(old->path, new->path) : old ? -1 : 1;

		old = order <= 0 ? sides.old.items[i++] : NULL;
		new = order >= 0 ? sides.new.items[j++] : NULL;
		if (old && (!new || !is_same_type(old, new)) && parent_stays(to, old->path))
			strings_push(arena, &changes.removed, old->path);
		if (!new || is_unchanged(old, new, comparison))
			continue;
		is_written[j - 1] = true;
		if (new->hardlink)
			map_add(&scratch, &relinked, new->hardlink);
	}
	vec_each (entry, &sides.new)
		if (is_written[entry - sides.new.items] || is_among(&relinked, *entry))
			vec_push(arena, &changes.written, *entry);
	return changes;
}

typedef bool entry_adder(struct tree *tree, const struct tree_entry *entry, struct error *err);

static bool apply(struct tree *tree, const struct tree_changes *changes, entry_adder *add,
		  struct error *err)
{
	const bool are_many = changes->written.len > MANY_EDITS;

	tree_name_hard_links(tree);
	vec_each (path, &changes->removed)
		tree_remove(tree, *path);
	/* Sorted before and after, the tree need only merge what comes in order. */
	if (are_many)
		tree_sort(tree);
	vec_each (entry, &changes->written)
		if (!add(tree, *entry, err))
			return false;
	if (are_many)
		tree_sort(tree);
	return true;
}

bool tree_changes_apply(struct tree *tree, const struct tree_changes *changes, struct error *err)
{
	return apply(tree, changes, tree_add, err);
}

bool tree_changes_adopt(struct tree *tree, const struct tree_changes *changes, struct error *err)
{
	return apply(tree, changes, tree_adopt, err);
}
