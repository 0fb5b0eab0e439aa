#include "builder/build/platform_build.h"

#include "base/pool.h"
#include "base/text/pairs.h"
#include "builder/installed.h"
#include "builder/layers/stack.h"
#include "builder/registry_cache/registry_cache.h"
#include "oci/image/compose.h"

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

	if (!layer_stack_write(arena, state, &built->entries, &built->entries_digest, &stack, err))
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

/* What is installed in the tree. It is found while the layers are written. */
struct survey {
	const struct built_platform *built;
	struct arena *arena;
	struct inventory packages;
};

static bool survey_tree(void *context, size_t task UNUSED, struct error *err)
{
	struct survey *survey = context;

	return installed_search(survey->arena, survey->built->state, &survey->built->entries_digest,
				&survey->packages, err);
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
	struct survey survey = { .built = built, .arena = arena_new_child(arena) };
	AUTO(phase) phase = phase_begin(state->ctx->reporter, "finding packages");
	AUTO(pool) beside = { 0 };

	built->entries = tree_list(arena, state->tree);
	built->entries_digest = entries_digest(&built->entries);
	pool_start(&beside, state->ctx->jobs - 1, 1, survey_tree, &survey);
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
