/* The refs of a git repository in an image. Each part is a file of .git, named by its path. */
#include "builder/inputs/git/examine.h"
#include "tests/fuzz/harness.h"

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const struct parts parts = parts_of(arena, input);
	const struct build_context ctx = { .store = scratch_store() };
	const struct image_state state = { .ctx = &ctx,
					   .platform = platform_of_host(),
					   .tree = tree_new(arena) };
	struct examined_repositories found = { 0 };

	/* Beside a HEAD, this makes it a repository. */
	add_file(state.tree, "/.git/objects/info/packs", &(struct part){ .content = str_from("") });
	vec_each (part, &parts)
		add_file(state.tree, arena_printf(arena, "/.git/%s", part->name), part);

	const struct entries entries = tree_list(arena, state.tree);

	/* No file can fail the search: what cannot be read is unknown, and says why. */
	require(repositories_examine(arena, &state, &entries, &found, err), err);
	vec_each (repository, &found)
		assert((repository->leftovers == LEFTOVERS_NONE) == !repository->reason);
}
