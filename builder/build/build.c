#include "builder/build/build.h"

#include "base/text/path.h"
#include "builder/layers/split.h"
#include "oci/image/compose.h"
#include "provenance/source.h"
#include "sbom/files.h"

#include <time.h>

static bool build_platform(struct arena *arena, const struct build_context *ctx,
			   struct build *build, const struct platform *platform, struct error *err)
{
	struct built_platform *built = arena_new(arena, struct built_platform);
	struct image_state *state = &built->state;

	image_state_init(state, arena, ctx, build->recipe, build->lock, platform);
	if (!image_state_run(state, err))
		return false;
	AUTO(phase) phase = phase_begin(ctx->reporter, "layers");

	built->entries = tree_list(arena, state->tree);
	struct layers layers = split_into_layers(state, &built->entries);
	const struct composition parts = { build->recipe->name,	 platform,
					   build->lock->epoch,	 &state->config,
					   build->recipe->codec, &layers };

	report(ctx->reporter, REPORT_PROGRESS, "writing %zu layers", layers.len);
	if (!layers_write(&state->layer_options, state->tree, &layers, err) ||
	    !compose_manifest(arena, ctx->store, &parts, &build->image, err))
		return false;
	state->inventory.digest =
		build->image.manifests.items[build->built.len].descriptor.blob.digest;
	inventory_settle(arena, &state->inventory);
	inventory_measure(&state->inventory, &built->entries);
	state->inventory.vendor =
		pairs_get(&state->config.labels, "org.opencontainers.image.vendor");
	vec_push(arena, &build->built, built);
	return !build->recipe->sbom_files ||
	       inventory_list_files(arena, &state->inventory, ctx->store, &built->entries, err);
}

static void add_pins(struct arena *arena, const struct build *build, struct materials *materials)
{
	struct map purls = { 0 };

	vec_each (built, &build->built)
		vec_each (component, &(*built)->state.inventory.components)
			map_put_str(arena, &purls,
				    (struct str){ (const char *)&component->artifact.digest,
						  sizeof(struct digest) },
				    component->purl);
	vec_each (pin, &build->lock->pins) {
		const char *purl =
			map_get_str(&purls, (struct str){ (const char *)&pin->file.digest,
							  sizeof(struct digest) });
		bool is_used = false;

		vec_each (platform, &build->platforms)
			is_used |= platforms_contain(&pin->platforms, *platform);
		if (is_used)
			vec_push(arena, materials,
				 { pin->path, purl, pin->file.digest, pin->mirror,
				   pin_get(pin, "commit") });
	}
}

static void gather_facts(struct arena *arena, const struct build_context *ctx, struct build *build)
{
	const struct recipe *recipe = build->recipe;
	const struct image_state *first = &build->built.items[0]->state;
	struct build_facts *facts = &build->facts;
	struct strings local_paths = { 0 };
	AUTO(phase) phase = phase_begin(ctx->reporter, "provenance");

	facts->image_name = recipe->name;
	facts->image_version = recipe->version;
	facts->platforms = platforms_names(arena, &build->platforms);
	facts->recipe =
		(struct material){ path_name(recipe->path), .digest = digest_of(recipe->text) };
	facts->lock = (struct material){ path_name(recipe->lock_path),
					 .digest = digest_of(build->lock_text) };
	facts->epoch = build->lock->epoch;
	facts->isolation =
		isolation_name(recipe_needs_sandbox(recipe) ? ctx->isolation : ISOLATION_NONE);
	facts->compressor = codec_identity(arena, recipe->codec);
	facts->adopted_mirrors =
		build->lock->pins.len && mirrors_are_adopted(ctx->fetcher->mirrors);
	add_pins(arena, build, &facts->materials);
	vec_each (file, &first->local_files)
		vec_push(arena, &facts->materials, *file);
	vec_each (built, &build->built)
		vec_each (stage, &(*built)->state.cached_stages)
			strings_pushf(arena, &facts->cached_stages, "%s %s",
				      (*built)->state.platform->name, *stage);
	strings_extend(arena, &local_paths, &STRINGS(recipe->path, recipe->lock_path));
	strings_extend(arena, &local_paths, &first->local_paths);
	facts->source = source_describe(arena, recipe->path, &local_paths);
	facts->finished = time(NULL);
}

bool build_run(struct arena *arena, const struct build_context *ctx, struct build *build,
	       struct error *err)
{
	build->facts.started = time(NULL);
	vec_each (platform, &build->platforms)
		if (!build_platform(arena, ctx, build, *platform, err))
			return build->platforms.len > 1 &&
			       fail_within(err, "%s", (*platform)->name);
	if (!compose_root(arena, ctx->store, &build->image, err))
		return false;
	gather_facts(arena, ctx, build);
	return true;
}
