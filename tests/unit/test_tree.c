#include "base/io/file.h"
#include "oci/layers/apply.h"
#include "oci/layers/layer.h"
#include "oci/tree/content.h"
#include "oci/tree/diff.h"
#include "oci/tree/listing.h"
#include "oci/tree/unpack.h"
#include "tests/unit/unit.h"

#include <fcntl.h>

static void add(struct tree *tree, const char *path, uint32_t mode, const char *link)
{
	AUTO(error) err = { 0 };

	assert_succeeds(tree_add(tree,
				 &(struct tree_entry){ path, origin_of(ORIGIN_RUN, "test"), mode,
						       .link = link },
				 &err),
			&err);
}

TEST(links_resolve_inside_the_tree)
{
	AUTO(arena) arena = { 0 };
	struct tree *tree = tree_new(&arena);

	add(tree, "usr/lib", S_IFDIR | 0755, NULL);
	add(tree, "lib", S_IFLNK, "usr/lib");
	add(tree, "out", S_IFLNK, "../../../lib/..");
	add(tree, "/lib", S_IFDIR | 0700, NULL);
	add(tree, "./lib//libc.so", S_IFREG | 0644, NULL);
	add(tree, "out/etc/passwd", S_IFREG | 0644, NULL);

	assert_string_equal(tree_find(tree, "/lib")->link, "usr/lib");
	assert_string_equal(tree_find(tree, "/lib/libc.so")->path, "/usr/lib/libc.so");
	assert_non_null(tree_find(tree, "/usr/etc/passwd"));
	assert_true(tree_remove(tree, "/usr/lib"));
	assert_null(tree_find(tree, "/usr/lib/libc.so"));
	assert_null(tree_follow(tree, "/lib"));
}

TEST(removing_a_folder_leaves_a_clone_whole)
{
	AUTO(arena) arena = { 0 };
	struct tree *tree = tree_new(&arena);

	add(tree, "a/b/old", S_IFREG, NULL);
	struct tree *clone = tree_clone(&arena, tree);

	add(clone, "a/b/cloned", S_IFREG, NULL);
	assert_true(tree_remove(tree, "/a"));
	add(tree, "a/b/new", S_IFREG, NULL);
	assert_int_equal(tree_list(&arena, tree).len, 3);
	assert_int_equal(tree_list(&arena, clone).len, 4);

	assert_int_equal(tree_remove_matching(clone, &STRINGS("/a/b")), 1);
	assert_int_equal(tree_list(&arena, clone).len, 1);
	tree_empty(tree, tree_find(tree, "/"));
	assert_int_equal(tree_list(&arena, tree).len, 0);
}

TEST(impossible_paths_are_refused_and_change_nothing)
{
	static const char *const cases[][2] = {
		{ "usr/../../x", "contains \"..\"" },
		{ "loop/x", "form a loop" },
		{ "file/x", "is a file" },
		{ "usr", "a folder is already there" },
		{ "new/.wh.x", "whiteout" },
		{ "trick/x", "whiteout" },
	};
	AUTO(arena) arena = { 0 };
	AUTO(error) err = { 0 };
	struct tree *tree = tree_new(&arena);

	add(tree, "loop", S_IFLNK, "loop");
	add(tree, "trick", S_IFLNK, ".wh.etc");
	add(tree, "file", S_IFREG, NULL);
	add(tree, "usr", S_IFDIR, NULL);
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		assert_false(
			tree_add(tree, &(struct tree_entry){ cases[i][0], .mode = S_IFREG }, &err));
		assert_error(&err, FAULT_INPUT, cases[i][1]);
		assert_int_equal(tree_list(&arena, tree).len, 4);
	}
}

static const char *random_path(struct arena *arena, unsigned *seed, int serial)
{
	const char *path = "";

	for (int depth = rand_r(seed) % 4; depth > 0; depth--)
		path = arena_printf(arena, "%s/é%0*d", path, 1 + rand_r(seed) % 2 * 70,
				    rand_r(seed) % 2);
	return arena_printf(arena, "%s/entry %d", path, serial);
}

static struct tree *random_tree(struct arena *arena, const struct store *store, unsigned seed)
{
	static const uint32_t types[] = { S_IFREG, S_IFREG, S_IFDIR, S_IFLNK, S_IFIFO };
	struct xattr xattr = { "user.note", { "a\0b", 3 } };
	struct tree *tree = tree_new(arena);
	AUTO(error) err = { 0 };

	for (int i = 0; i < 60; i++) {
		struct tree_entry entry = { random_path(arena, &seed, i),
					    origin_of(ORIGIN_RUN, arena_printf(arena, "%d", i % 3)),
					    types[i % 5] | rand_r(&seed) % 010000, rand_r(&seed),
					    rand_r(&seed) % 70000 };

		entry.xattrs = (struct xattrs){ &xattr, i % 7 == 0 };
		entry.link = S_ISLNK(entry.mode) ? random_path(arena, &seed, -1) : NULL;
		if (S_ISREG(entry.mode))
			assert_succeeds(
				content_set(store, &entry,
					    str_from(arena_printf(arena, "%*s",
								  rand_r(&seed) % 3 * 256, "")),
					    &err),
				&err);
		entry.hardlink = i % 10 == 0 ? entry.path : NULL;
		assert_succeeds(tree_add(tree, &entry, &err), &err);
		entry.path = random_path(arena, &seed, 100 + i);
		if (entry.hardlink)
			assert_succeeds(tree_add(tree, &entry, &err), &err);
	}
	return tree;
}

static struct tree *through_layers(struct arena *arena, const struct layer_options *options,
				   const struct tree *tree)
{
	struct entries entries = tree_list(arena, tree);
	struct layer parts[3] = { 0 };
	struct layers layers = { parts, ARRAY_LEN(parts) };
	struct tree *again = tree_new(arena);
	AUTO(error) err = { 0 };

	vec_each (entry, &entries)
		vec_push(arena, &parts[(*entry)->origin->name[0] - '0'].entries, *entry);
	assert_succeeds(layers_write(options, tree, &layers, &err), &err);
	vec_each (layer, &layers) {
		const struct unpack_source source = { layer->blob.digest, .size = layer->blob.size,
						      .is_layer = true };
		struct unpacked unpacked = { 0 };

		assert_succeeds(unpack(arena, options->store, &source, &unpacked, &err) &&
					layer_apply(again, &unpacked.entries, layer - layers.items,
						    origin_of(ORIGIN_BASE, "test"), &err),
				&err);
		assert_true(digest_eq(&unpacked.tar.digest, &layer->diff_id));
	}
	return again;
}

TEST(random_trees_survive_layers_and_the_cache)
{
	char folder[] = "/tmp/imgbuild-test-XXXXXX";
	AUTO(store) store = { 0 };
	AUTO(error) err = { 0 };

	assert_succeeds(store_open(&store, mkdtemp(folder), &err), &err);
	for (unsigned seed = 1; seed <= 30; seed++) {
		AUTO(arena) arena = { 0 };
		struct tree *tree = random_tree(&arena, &store, seed);
		const struct tree *again = through_layers(
			&arena, &(struct layer_options){ &store, seed % 2, 2 }, tree);
		struct entries before = tree_list(&arena, tree), after = tree_list(&arena, again);
		struct digest key = tree_digest(tree);

		assert_int_equal(tree_diff(&arena, tree, again).len, 0);
		for (size_t i = 0; i < before.len; i++)
			assert_true(streq(before.items[i]->hardlink, after.items[i]->hardlink));

		struct tree *other = tree_clone(&arena, random_tree(&arena, &store, seed + 100));
		struct tree_changes changes;

		assert_false(listing_load(&arena, &store, &key, &changes));
		changes = tree_changes_between(&arena, other, tree, COMPARE_WITH_ORIGINS);
		assert_succeeds(listing_save(&store, &key, &changes, &err), &err);
		assert_true(listing_load(&arena, &store, &key, &changes));
		assert_succeeds(
			(seed % 3 ? tree_changes_adopt : tree_changes_apply)(other, &changes, &err),
			&err);
		struct digest loaded = tree_digest(other);

		assert_true(digest_eq(&key, &loaded));
		changes = tree_changes_between(&arena, other, tree, COMPARE_WITH_ORIGINS);
		assert_int_equal(changes.removed.len + changes.written.len, 0);
	}
	assert_true(file_remove_all(AT_FDCWD, folder));
}

/* A cache record is adopted, so one that was tampered with must meet the same checks. */
TEST(adopting_an_entry_gives_what_adding_it_gives)
{
	static const struct tree_entry entries[] = {
		{ .path = "/usr/new", .mode = S_IFREG },
		{ .path = "/usr", .mode = S_IFREG },
		{ .path = "usr/relative", .mode = S_IFREG },
		{ .path = "relative", .mode = S_IFREG },
		{ .path = "//doubled", .mode = S_IFREG },
		{ .path = "/usr//doubled", .mode = S_IFREG },
		{ .path = "/usr/folder/", .mode = S_IFDIR },
		{ .path = "/usr/.", .mode = S_IFDIR },
		{ .path = "/usr/..", .mode = S_IFDIR },
		{ .path = "/usr/../up", .mode = S_IFREG },
		{ .path = "/usr/.wh.gone", .mode = S_IFREG },
		{ .path = "/bin/through-link", .mode = S_IFREG },
		{ .path = "/no/parent", .mode = S_IFREG },
		{ .path = "/link", .mode = S_IFLNK | 0644, .link = "usr" },
		{ .path = "/link", .mode = S_IFLNK | 0777, .link = "" },
		{ .path = "/", .mode = S_IFREG },
		{ .path = "", .mode = S_IFREG },
	};
	AUTO(arena) arena = { 0 };
	AUTO(error) err = { 0 };
	struct tree *start = tree_new(&arena);

	assert_succeeds(
		tree_add(start, &(struct tree_entry){ .path = "/usr", .mode = S_IFDIR }, &err),
		&err);
	assert_succeeds(
		tree_add(start,
			 &(struct tree_entry){ .path = "/bin", .mode = S_IFLNK, .link = "usr" },
			 &err),
		&err);
	for (size_t i = 0; i < ARRAY_LEN(entries); i++) {
		struct tree *added = tree_clone(&arena, start),
			    *adopted = tree_clone(&arena, start);
		AUTO(error) adding = { 0 };
		AUTO(error) adopting = { 0 };

		assert_int_equal(tree_add(added, &entries[i], &adding),
				 tree_adopt(adopted, &entries[i], &adopting));
		assert_true(streq(adding.message, adopting.message));
		assert_int_equal(tree_diff(&arena, added, adopted).len, 0);
	}
}

TEST(a_list_holds_the_last_edit_of_each_path_however_often_it_was_sorted)
{
	enum {
		PATHS = 40
	};
	uint32_t owners[PATHS] = { 0 }; /* zero for a path that is not there */
	AUTO(arena) arena = { 0 };
	AUTO(error) err = { 0 };
	struct tree *tree = tree_new(&arena);
	unsigned seed = 1;

	for (uint32_t edit = 1; edit < 3000; edit++) {
		const int number = rand_r(&seed) % PATHS;
		const struct tree_entry entry = { .path = arena_printf(&arena, "/%02d", number),
						  .mode = S_IFREG,
						  .uid = edit };
		size_t next = 0;

		owners[number] = rand_r(&seed) % 3 ? edit : 0;
		if (owners[number])
			assert_succeeds(tree_add(tree, &entry, &err), &err);
		else
			tree_remove(tree, entry.path);
		if (rand_r(&seed) % 20 == 0)
			tree_sort(tree);
		const struct entries list = tree_list(&arena, tree);

		for (int i = 0; i < PATHS; i++) {
			size_t place = rand_r(&seed) % PATHS;

			assert_int_equal(
				entries_find(&list, arena_printf(&arena, "/%02d", i), &place),
				owners[i] != 0);
			assert_int_equal(place, next);
			if (owners[i])
				assert_int_equal(list.items[next++]->uid, owners[i]);
		}
		assert_int_equal(list.len, next);
	}
}

RUN_TESTS(cmocka_unit_test(adopting_an_entry_gives_what_adding_it_gives),
	  cmocka_unit_test(a_list_holds_the_last_edit_of_each_path_however_often_it_was_sorted),
	  cmocka_unit_test(links_resolve_inside_the_tree),
	  cmocka_unit_test(removing_a_folder_leaves_a_clone_whole),
	  cmocka_unit_test(impossible_paths_are_refused_and_change_nothing),
	  cmocka_unit_test(random_trees_survive_layers_and_the_cache))
