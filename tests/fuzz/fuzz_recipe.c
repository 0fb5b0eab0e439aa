/* A recipe with all its tables, and a lock, which reads back as it is written. */
#include "base/text/path.h"
#include "base/text/text.h"
#include "builder/inputs/input.h"
#include "tests/fuzz/harness.h"

static void check_recipe(struct arena *arena, struct str text, struct error *err)
{
	const char *path = path_join(arena, scratch_store()->work_path, "recipe.toml");
	struct recipe recipe;

	if (!accepted(recipe_parse(arena, path, NULL, text, &recipe, err), err))
		return;
	recipe_needs_sandbox(&recipe);
	vec_each (section, &recipe.sections)
		if (section->input->request)
			accepted(section->input->request(arena, section->config,
							 &(struct lock){ 0 },
							 &(struct strings){ 0 }, err),
				 err);
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	struct lock lock;

	if (!accepted(text_decode(arena, input, &input, err), err))
		return;
	check_recipe(arena, input, err);
	if (!accepted(lock_parse(arena, "input", input, &lock, err), err))
		return;
	struct str written = lock_format(arena, &lock);

	require(lock_parse(arena, "written", written, &lock, err), err);
	assert(str_eq(lock_format(arena, &lock), written));
}
