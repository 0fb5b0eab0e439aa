#include "builder/build/platform_build.h"

#include "base/pool.h"
#include "base/text/pairs.h"
#include "builder/installed.h"
#include "builder/layers/stack.h"
#include "builder/registry_cache/registry_cache.h"
#include "oci/image/compose.h"
#include "sbom/origins.h"

/* A mirror that the last operation lacks should not cost the work of the first. */
static bool check_pins(const struct build_context *ctx, const struct lock *lock,
		       const struct platform *platform, struct error *err)
{
	vec_each (pin, &lock->pins)
		if (pin_is_fetched(pin) && platforms_contain(&pin->platforms, platform) &&
		    !ctx->artifacts->check(ctx->artifacts, pin, err))
			return false;
	return true;
}

static bool write_image(struct arena *arena, struct built_platform *built, struct image *image,
			struct error *err)
{
	struct image_state *state = built->state;
	AUTO(phase) phase = phase_begin(state->ctx->reporter, "layers");
	struct layer_stack stack;

	if (!layer_stack_write(arena, state, &built->entries, &stack, err))
		return false;
	const struct composition parts = { .name = state->plan->is_untitled ? NULL
									    : state->plan->name,
					   .platform = state->platform,
					   .created = state->lock->epoch,
					   .config = &state->config,
					   .codec = state->plan->codec,
					   .layers = &stack.own,
					   .base = stack.base };

	return compose_manifest(arena, state->ctx->store, &parts, image, err);
}

/* What the SBOMs need of the tree. It is found while the layers are written. */
struct survey {
	struct built_platform *built;
	struct arena *packages_arena, *origins_arena;
	struct inventory packages;
};

enum {
	SURVEY_PACKAGES,
	SURVEY_ORIGINS,
	SURVEY_TASKS
};

static bool survey_tree(void *context, size_t task, struct error *err)
{
	struct survey *survey = context;
	struct built_platform *built = survey->built;

	if (task == SURVEY_PACKAGES)
		return installed_search(survey->packages_arena, built->state, &survey->packages,
					err);
	built->origins = origins_print(survey->origins_arena, &built->entries).ptr;
	return true;
}

static void settle_inventory(struct arena *arena, struct built_platform *built,
			     const struct image *image)
{
	struct inventory *inventory = &built->state->inventory;

	inventory->digest = image->manifests.items[image->manifests.len - 1].descriptor.blob.digest;
	inventory->vendor =
		pairs_get(&built->state->config.labels, "org.opencontainers.image.vendor");
	inventory_settle(arena, inventory);
	inventory_measure(inventory, &built->entries);
}

static bool write_and_describe(struct arena *arena, struct built_platform *built,
			       struct image *image, struct error *err)
{
	struct image_state *state = built->state;
	struct survey survey = { .built = built,
				 .packages_arena = arena_new_child(arena),
				 .origins_arena = arena_new_child(arena) };
	AUTO(phase) phase = phase_begin(state->ctx->reporter, "finding packages");
	AUTO(pool) beside = { 0 };

	built->entries = tree_list(arena, state->tree);
	pool_start(&beside, state->ctx->jobs - 1, SURVEY_TASKS, survey_tree, &survey);
	if (!write_image(arena, built, image, err) || !pool_finish(&beside, err))
		return false;
	installed_complete(state, &survey.packages);
	settle_inventory(arena, built, image);
	return true;
}

bool build_platform(struct arena *arena, const struct build_context *ctx, const struct plan *plan,
		    const struct lock *lock, const struct platform *platform, struct image *image,
		    struct built_platform *out, struct error *err)
{
	out->execution = (struct execution){
		.arena = arena, .ctx = ctx, .plan = plan, .lock = lock, .platform = platform
	};
	if (!plan_prepare(ctx, plan, err) || !check_pins(ctx, lock, platform, err) ||
	    !execution_finish(&out->execution, err))
		return false;
	out->state = &out->execution.states[plan_last_stage(plan)->index];
	bool is_written = write_and_describe(arena, out, image, err);

	execution_keep_memory(&out->execution);
	if (is_written)
		out->reused = registry_cache_reused(arena, ctx->store);
	return is_written;
}
