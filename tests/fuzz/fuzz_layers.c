/* Layers with whiteouts, cut at parts named "---", and the records in the resulting tree. */
#include "base/text/path.h"
#include "builder/inputs/apt/install/database.h"
#include "oci/layers/apply.h"
#include "oci/layers/layer.h"
#include "oci/tree/accounts.h"
#include "oci/tree/listing.h"
#include "oci/tree/unpack.h"
#include "sbom/packages/search/find.h"
#include "tests/fuzz/harness.h"

static bool apply(struct arena *arena, struct tree *tree, struct parts parts, struct error *err)
{
	const struct blob tar = stored(tar_of(arena, parts));
	const struct unpack_source source = { tar.digest, .size = tar.size, .is_layer = true };
	struct unpacked layer;

	return unpack(arena, scratch_store(), &source, &layer, err) &&
	       layer_apply(tree, &layer.entries, tar.digest.bytes[0],
			   origin_of(ORIGIN_BASE, "input"), err);
}

static void check_tree(struct arena *arena, struct tree *tree, struct error *err)
{
	const struct digest key = tree_digest(tree);
	struct entries entries = tree_list(arena, tree);

	vec_each (entry, &entries) {
		const char *parent = path_parent(arena, (*entry)->path);
		const struct tree_entry *folder = tree_find(tree, parent);

		assert(folder && S_ISDIR(folder->mode) && streq(folder->path, parent));
		assert(!strstr((*entry)->path, "/.wh."));
	}
	struct tree *again = tree_new(arena);
	struct tree_changes changes =
		tree_changes_between(arena, again, tree, COMPARE_WITH_ORIGINS);

	require(listing_save(scratch_store(), &key, &changes, err), err);
	const bool is_saved = listing_load(arena, scratch_store(), &key, &changes);

	assert(is_saved);
	require(tree_changes_apply(again, &changes, err), err);
	const struct digest loaded = tree_digest(again);

	assert(digest_eq(&key, &loaded));
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	struct parts parts = parts_of(arena, input);
	struct tree *tree = tree_new(arena);
	const struct store *store = scratch_store();
	struct identity identity;

	for (size_t start = 0, end = 0; parts.len && end <= parts.len; end++) {
		if (end < parts.len && !streq(parts.items[end].name, "---"))
			continue;
		accepted(
			apply(arena, tree, (struct parts){ parts.items + start, end - start }, err),
			err);
		start = end + 1;
	}
	check_tree(arena, tree, err);
	accepted(accounts_resolve(arena, tree, store, "app", &identity, err), err);
	accepted(accounts_resolve(arena, tree, store, "1000:staff", &identity, err), err);
	accepted(database_read_special_paths(arena, tree, store, &(struct map){ 0 }, err), err);
	require(packages_find_cached(arena, store, tree, &(struct digest){ 0 }, true,
				     &(struct inventory){ 0 }, err),
		err);
}
