/* apt's sources in a base image. Each part is a file of /etc/apt, named by its path. */
#include "builder/inputs/apt/sources.h"
#include "tests/fuzz/harness.h"

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const struct parts parts = parts_of(arena, input);
	const struct build_context ctx = { .store = scratch_store() };
	const struct apt_config config = { .writes_sources = true };
	struct image_state state = {
		.arena = arena, .ctx = &ctx, .lock = &(struct lock){ 0 }, .tree = tree_new(arena)
	};

	add_file(state.tree, "/usr/bin/apt-get", &(struct part){ .content = str_from("") });
	vec_each (part, &parts)
		add_file(state.tree, arena_printf(arena, "/etc/apt/%s", part->name), part);
	/* A line that apt would refuse is passed over. */
	require(apt_write_sources(&state, &config, &(struct catalog){ 0 }, err), err);
}
