#include "oci/tree/changes.h"

#include "base/memory/map.h"
#include "base/text/path.h"

#include <sys/stat.h>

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

static struct map by_path(struct arena *arena, const struct entries *entries)
{
	struct map map = { 0 };

	vec_each (entry, entries)
		map_put(arena, &map, (*entry)->path, *entry);
	return map;
}

/* What lay in a folder that is gone needs no mention of its own. */
static bool parent_stays(const struct map *new_entries, const char *path)
{
	struct str parent = { path, path_name(path) - 1 - path };
	const struct tree_entry *folder = map_get_str(new_entries, parent);

	return !parent.len || (folder && S_ISDIR(folder->mode));
}

struct tree_changes tree_changes_between(struct arena *arena, const struct tree *from,
					 const struct tree *to, enum tree_comparison comparison)
{
	AUTO(arena) scratch = { 0 };
	struct entries old = tree_list(&scratch, from), new = tree_list(arena, to);
	struct map old_entries = by_path(&scratch, &old), new_entries = by_path(&scratch, &new);
	struct map rewritten = { 0 }; /* each file, by its first name */
	struct tree_changes changes = { 0 };

	vec_each (entry, &old) {
		const struct tree_entry *now = map_get(&new_entries, (*entry)->path);

		if ((!now || !is_same_type(*entry, now)) &&
		    parent_stays(&new_entries, (*entry)->path))
			strings_push(arena, &changes.removed, (*entry)->path);
	}
	vec_each (entry, &new)
		if (!is_unchanged(map_get(&old_entries, (*entry)->path), *entry, comparison))
			map_add(&scratch, &rewritten, (*entry)->hardlink ?: (*entry)->path);
	vec_each (entry, &new)
		if (map_get(&rewritten, (*entry)->hardlink ?: (*entry)->path))
			vec_push(arena, &changes.written, *entry);
	return changes;
}

bool tree_changes_apply(struct tree *tree, const struct tree_changes *changes, struct error *err)
{
	tree_name_hard_links(tree);
	vec_each (path, &changes->removed)
		tree_remove(tree, *path);
	vec_each (entry, &changes->written)
		if (!tree_add(tree, *entry, err))
			return false;
	return true;
}
