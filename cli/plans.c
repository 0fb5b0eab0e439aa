#include "cli/plans.h"

#include "builder/recipe/recipe.h"

bool plan_load(struct app *app, const char *path, const char *context, const struct plan **out,
	       struct error *err)
{
	return recipe_load(&app->arena, &(struct source_reader){ .context = context }, path, out,
			   err);
}

bool plans_load(struct app *app, const struct strings *paths, const char *context,
		struct plans *out, struct error *err)
{
	vec_each (path, paths) {
		const struct plan *plan;

		if (!plan_load(app, *path, context, &plan, err))
			return false;
		vec_push(&app->arena, out, plan);
	}
	return true;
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
