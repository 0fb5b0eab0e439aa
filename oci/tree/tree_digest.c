/* A tree's digest, as a Merkle tree of its folders: after an edit, only its parents are hashed. */
#include "oci/tree/tree_state.h"

/* Origins are long, and neighbours mostly share one. */
static void add_origin(struct hasher *hasher, const struct entries *list, size_t index)
{
	const struct origin *origin = list->items[index]->origin;
	const bool is_new = !index || origin != list->items[index - 1]->origin;

	hasher_update(hasher, &is_new, sizeof(is_new));
	if (is_new)
		hasher_add_text(hasher, origin_text(origin));
}

static const struct digest *folder_digest(struct tree *tree, const char *path)
{
	struct digest *digest = map_get(&tree->folder_digests, path);
	AUTO(arena) scratch = { 0 };
	AUTO(hasher) hasher = { 0 };

	if (digest)
		return digest;
	const struct entries children = tree_children(&scratch, tree, path);

	vec_each (child, &children) {
		struct tree_entry entry = **child;

		entry.hardlink = NULL; /* its meaning depends on other folders */
		tree_entry_hash(&hasher, &entry);
		add_origin(&hasher, &children, child - children.items);
		if (S_ISDIR(entry.mode))
			hasher_add_digest(&hasher, folder_digest(tree, entry.path));
	}
	digest = arena_new(tree->arena, struct digest);
	*digest = hasher_finish(&hasher);
	map_put(tree->arena, &tree->folder_digests, path, digest);
	return digest;
}

struct digest tree_digest(struct tree *tree)
{
	AUTO(arena) scratch = { 0 };
	AUTO(hasher) hasher = { 0 };
	const struct strings paths = tree_linked_paths(&scratch, tree);
	const struct entries linked = tree_list_some(&scratch, tree, &paths);

	hasher_add_digest(&hasher, folder_digest(tree, ""));
	vec_each (entry, &linked) {
		if (!tree_entry_is_hard_link(*entry))
			continue;
		hasher_add_text(&hasher, (*entry)->path);
		hasher_add_text(&hasher, (*entry)->hardlink);
	}
	return hasher_finish(&hasher);
}

struct digest entries_digest(const struct entries *entries)
{
	AUTO(hasher) hasher = { 0 };

	for (size_t i = 0; i < entries->len; i++) {
		tree_entry_hash(&hasher, entries->items[i]);
		add_origin(&hasher, entries, i);
	}
	return hasher_finish(&hasher);
}
