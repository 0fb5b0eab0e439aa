#include "oci/layers/apply.h"

#include "base/text/path.h"

#include <sys/stat.h>

#define OPAQUE_WHITEOUT WHITEOUT_PREFIX WHITEOUT_PREFIX ".opq"

static bool is_whiteout(const struct tree_entry *entry)
{
	return starts_with(path_name(entry->path), WHITEOUT_PREFIX);
}

static void apply_whiteout(struct tree *tree, const char *path)
{
	AUTO(arena) scratch = { 0 };
	const char *name = path_name(path), *parent = path_parent(&scratch, path);

	if (!streq(name, OPAQUE_WHITEOUT)) {
		name += strlen(WHITEOUT_PREFIX);
		if (!consists_of(name, ".") && *name)
			tree_remove(tree, path_join(&scratch, parent, name));
		return;
	}
	const struct tree_entry *folder = tree_follow(tree, parent);

	if (folder)
		tree_empty(tree, folder);
}

struct at_depth {
	const struct tree_entry *entry;
	size_t depth;
};

static int shallowest_first(const void *left, const void *right)
{
	const struct at_depth *a = left, *b = right;

	return COMPARE(a->depth, b->depth) ?: strcmp(a->entry->path, b->entry->path);
}

/*
 * Whiteouts hide only what lower layers hold, wherever they stand in this one. Going from the top
 * down, a link that this layer replaces or hides is gone before any whiteout could follow it.
 */
static void apply_whiteouts(struct tree *tree, const struct entries *entries)
{
	VEC(struct at_depth) ordered = { 0 };
	AUTO(arena) scratch = { 0 };
	bool has_whiteouts = false;

	vec_each (entry, entries)
		has_whiteouts |= is_whiteout(*entry);
	if (!has_whiteouts)
		return;
	vec_each (entry, entries) {
		struct at_depth item = { .entry = *entry };

		for (const char *byte = item.entry->path; *byte; byte++)
			item.depth += *byte == '/';
		if (is_whiteout(*entry) || S_ISDIR((*entry)->mode))
			vec_push(&scratch, &ordered, item);
	}
	vec_sort(&ordered, shallowest_first);
	vec_each (item, &ordered) {
		const struct tree_entry *old = tree_find(tree, item->entry->path);

		if (is_whiteout(item->entry))
			apply_whiteout(tree, item->entry->path);
		else if (old && S_ISLNK(old->mode))
			tree_remove(tree, old->path);
	}
}

/* Makes @entry another name of the file that a lower layer has at its `hardlink`. */
static bool link_to_lower(struct arena *arena, struct tree *tree, size_t number,
			  struct tree_entry *entry, struct error *err)
{
	const struct tree_entry *found = tree_find(tree, entry->hardlink);

	if (!found || S_ISDIR(found->mode))
		return fail(err, FAULT_INPUT,
			    "entry \"%.200s\": links to %s, which is no file of this layer or a "
			    "lower one",
			    entry->path + 1, entry->hardlink);
	struct tree_entry target = *found;

	if (S_ISREG(target.mode) && !target.hardlink)
		target.hardlink = arena_printf(arena, "beneath %zu%s", number, target.path);
	const char *path = entry->path;

	*entry = target;
	entry->path = path;
	return tree_add(tree, &target, err);
}

bool layer_apply(struct tree *tree, const struct entries *entries, size_t number,
		 const struct origin *origin, struct error *err)
{
	AUTO(arena) scratch = { 0 };

	apply_whiteouts(tree, entries);
	vec_each (item, entries) {
		struct tree_entry entry = **item;

		if (strstr(entry.path, "/" WHITEOUT_PREFIX))
			continue;
		entry.origin = origin;
		if (entry.hardlink && !digest_is_set(&entry.content.digest)) {
			if (!link_to_lower(&scratch, tree, number, &entry, err))
				return false;
		} else if (entry.hardlink) {
			/* Files of different layers are not one, whatever their names. */
			entry.hardlink = arena_printf(&scratch, "%zu%s", number, entry.hardlink);
		}
		const struct tree_entry *old = tree_find(tree, entry.path);

		if (old && S_ISDIR(old->mode) != S_ISDIR(entry.mode))
			tree_remove(tree, old->path);
		if (!tree_add(tree, &entry, err))
			return false;
	}
	return true;
}
