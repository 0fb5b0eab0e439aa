/* A recipe with all its tables, and a lock, which reads back as it is written. */
#include "base/text/path.h"
#include "base/text/text.h"
#include "builder/lock/request.h"
#include "builder/recipe/recipe.h"
#include "tests/fuzz/harness.h"

/* It may extend, or be built on, itself and a recipe beside it. */
static void check_recipe(struct arena *arena, struct str text, struct error *err)
{
	const char *path = path_join(arena, scratch_store()->work_path, "recipe.toml");
	struct source_files files = { 0 };
	const struct plan *plan;

	vec_push(arena, &files, { .name = "recipe.toml", .text = text });
	vec_push(arena, &files,
		 { .name = "base.toml",
		   .text = str_from("[image]\nname = 'b'\nenv = ['A=1']\n[apt]\nsuite = "
				    "'s'\npackages = ['a']\n") });
	if (!accepted(recipe_load(arena, &(struct source_reader){ .attached = &files }, path, &plan,
				  err),
		      err))
		return;
	plan_needs_sandbox(plan);
	vec_each (stage, &plan->stages) {
		vec_each (needed, &(*stage)->needs)
			assert((*needed)->index < (*stage)->index);
		vec_each (operation, &(*stage)->operations)
			if (operation->type->request)
				accepted(request_make(arena, *stage, operation, &(struct lock){ 0 },
						      &(struct request){ 0 }, err),
					 err);
	}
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
