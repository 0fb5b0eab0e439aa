#include "cli/plans.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "builder/dockerfile/dockerfile.h"
#include "builder/recipe/recipe.h"

#include <limits.h>

static bool load_recipe(struct app *app, const char *path, const struct source_flags *flags,
			const struct plan **out, struct error *err)
{
	if (strstr(path_name(path), "compose.y")) {
		fail(err, FAULT_INPUT, "%s is a Compose file, which imgbuild does not read", path);
		return fail_hint(
			err, "name the folder of each service's Dockerfile: imgbuild build DIR...");
	}
	if (!source_flags_check_for_recipe(flags, path, err) ||
	    !recipe_load(&app->arena, &(struct source_reader){ .context = flags->context }, path,
			 out, err))
		return false;
	if (flags->lock) {
		struct plan *relocked = arena_copy(&app->arena, *out, sizeof(**out));

		relocked->lock_path = flags->lock;
		*out = relocked;
	}
	return true;
}

/* As in Docker, a folder is the context, and holds the Dockerfile unless --file names one. */
static bool find_dockerfile(struct app *app, const char *folder, const struct source_flags *flags,
			    const char **out, struct error *err)
{
	if (!file_is_folder(folder))
		return fail(err, FAULT_USAGE,
			    "with --file the operand is the context, but %s is not a folder",
			    folder);
	if (flags->context)
		return fail(err, FAULT_USAGE,
			    "%s is the context already, so --context cannot go with it", folder);
	*out = flags->file ?: dockerfile_find(&app->arena, folder);
	if (*out)
		return true;
	fail(err, FAULT_INPUT, "%s is a folder, and has no Dockerfile", folder);
	const char *recipe = path_tidy(&app->arena, path_join(&app->arena, folder, "recipe.toml"));

	if (file_exists(recipe))
		return fail_hint(err, "did you mean %s?", recipe);
	return fail_hint(err, "name a recipe, or a Dockerfile with --file");
}

bool plan_load(struct app *app, const char *path, const struct source_flags *flags,
	       const struct plan **out, struct error *err)
{
	struct source_reader reader = { .context = flags->context };
	struct dockerfile_options options;

	if (flags->file || file_is_folder(path)) {
		reader.context = path;
		if (!find_dockerfile(app, reader.context, flags, &path, err))
			return false;
	} else if (!dockerfile_is_named(path)) {
		return load_recipe(app, path, flags, out, err);
	}
	return source_flags_for_dockerfile(app, flags, &options, err) &&
	       dockerfile_load(&app->arena, &reader, path, &options, out, err);
}

bool plans_check_count(size_t count, const struct source_flags *flags, struct error *err)
{
	const char *single = flags->lock   ? "lock"
			     : flags->file ? "file"
			     : flags->tag  ? "tag"
					   : NULL;

	if (count == 1 || !single)
		return true;
	fail(err, FAULT_USAGE, "--%s is for one image, so it takes one operand", single);
	return fail_hint(err, "leave it out, or give each image a command of its own");
}

bool plans_load(struct app *app, const struct strings *paths, const struct source_flags *flags,
		struct plans *out, struct error *err)
{
	if (!plans_check_count(paths->len, flags, err))
		return false;
	vec_each (path, paths) {
		const struct plan *plan;

		if (!plan_load(app, *path, flags, &plan, err))
			return false;
		vec_push(&app->arena, out, plan);
	}
	return true;
}

bool plans_find_output(struct app *app, const char **operand, struct error *err)
{
	const char *path = *operand;
	char context[PATH_MAX];

	if (!dockerfile_is_named(path) || !file_exists(path) || file_is_folder(path))
		return true;
	const char *name = dockerfile_image_name(&app->arena,
						 realpath(path_parent(&app->arena, path), context));

	*operand = path_join(&app->arena, "out", name);
	if (file_is_folder(*operand))
		return true;
	fail(err, FAULT_INPUT, "%s has not been built into %s", path, *operand);
	return fail_hint(err, "run `imgbuild %s`, or name the folder that its build wrote", path);
}

/* A plan has more ancestors than any of those has. */
const size_t *plans_order(struct arena *arena, const struct plans *plans)
{
	size_t *order = arena_array(arena, size_t, plans->len),
	       *ancestors = arena_array(arena, size_t, plans->len);
	size_t placed = 0;

	for (size_t i = 0; i < plans->len; i++)
		ancestors[i] = plans->items[i] ? plan_ancestors(arena, plans->items[i]).len : 0;
	for (size_t count = 0; placed < plans->len; count++)
		for (size_t i = 0; i < plans->len; i++)
			if (ancestors[i] == count)
				order[placed++] = i;
	return order;
}

bool plans_open_for_locking(struct app *app, const struct plans *plans, const char *isolation,
			    struct build_context *out, struct error *err)
{
	enum isolation prepared = ISOLATION_NONE;
	bool needs_sandbox = isolation;

	vec_each (plan, plans)
		needs_sandbox |= plan_locks_in_sandbox(*plan);
	if ((needs_sandbox && !app_isolate(app, isolation, true, &prepared, err)) ||
	    !app_open_build_context(app, out, err))
		return false;
	out->isolation = prepared;
	return true;
}
