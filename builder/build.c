#include "builder/build.h"

#include "base/text/path.h"
#include "builder/split.h"
#include "oci/image/compose.h"
#include "provenance/source.h"
#include "sbom/files.h"

#include <time.h>

static bool build_platform(struct arena *arena, const struct workshop *workshop,
			   struct build *build, const struct platform *platform, struct error *err)
{
	struct built_platform *built = arena_new(arena, struct built_platform);
	struct assembly *assembly = &built->assembly;

	assembly_init(assembly, arena, workshop, build->recipe, build->lock, platform);
	if (!assembly_run(assembly, err))
		return false;
	AUTO(phase) phase = phase_begin(workshop->reporter, "layers");

	built->entries = tree_list(arena, assembly->tree);
	struct layers layers = split_into_layers(assembly, &built->entries);
	const struct composition parts = { build->recipe->name,	 platform,
					   build->lock->epoch,	 &assembly->config,
					   build->recipe->codec, &layers };

	report(workshop->reporter, REPORT_PROGRESS, "writing %zu layers", layers.len);
	if (!layers_write(&assembly->layer_options, assembly->tree, &layers, err) ||
	    !compose_manifest(arena, workshop->store, &parts, &build->image, err))
		return false;
	assembly->inventory.digest =
		build->image.manifests.items[build->built.len].descriptor.blob.digest;
	inventory_settle(arena, &assembly->inventory);
	inventory_measure(&assembly->inventory, &built->entries);
	assembly->inventory.vendor =
		pairs_get(&assembly->config.labels, "org.opencontainers.image.vendor");
	vec_push(arena, &build->built, built);
	return !build->recipe->sbom_files ||
	       inventory_list_files(arena, &assembly->inventory, workshop->store, &built->entries,
				    err);
}

static void add_pins(struct arena *arena, const struct build *build, struct materials *materials)
{
	struct map purls = { 0 };

	vec_each (built, &build->built)
		vec_each (component, &(*built)->assembly.inventory.components)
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

static void gather_facts(struct arena *arena, const struct workshop *workshop, struct build *build)
{
	const struct recipe *recipe = build->recipe;
	const struct assembly *first = &build->built.items[0]->assembly;
	struct build_facts *facts = &build->facts;
	struct strings local_paths = { 0 };
	AUTO(phase) phase = phase_begin(workshop->reporter, "provenance");

	facts->image_name = recipe->name;
	facts->image_version = recipe->version;
	facts->platforms = platforms_names(arena, &build->platforms);
	facts->recipe =
		(struct material){ path_name(recipe->path), .digest = digest_of(recipe->text) };
	facts->lock = (struct material){ path_name(recipe->lock_path),
					 .digest = digest_of(build->lock_text) };
	facts->epoch = build->lock->epoch;
	facts->isolation =
		isolation_name(recipe_needs_sandbox(recipe) ? workshop->isolation : ISOLATION_NONE);
	facts->compressor = codec_identity(arena, recipe->codec);
	facts->adopted_mirrors =
		build->lock->pins.len && mirrors_are_adopted(workshop->fetcher->mirrors);
	add_pins(arena, build, &facts->materials);
	vec_each (file, &first->local_files)
		vec_push(arena, &facts->materials, *file);
	vec_each (built, &build->built)
		vec_each (stage, &(*built)->assembly.cached_stages)
			strings_pushf(arena, &facts->cached_stages, "%s %s",
				      (*built)->assembly.platform->name, *stage);
	strings_extend(arena, &local_paths, &STRINGS(recipe->path, recipe->lock_path));
	strings_extend(arena, &local_paths, &first->local_paths);
	facts->source = source_describe(arena, recipe->path, &local_paths);
	facts->finished = time(NULL);
}

bool build_run(struct arena *arena, const struct workshop *workshop, struct build *build,
	       struct error *err)
{
	build->facts.started = time(NULL);
	vec_each (platform, &build->platforms)
		if (!build_platform(arena, workshop, build, *platform, err))
			return build->platforms.len > 1 &&
			       fail_within(err, "%s", (*platform)->name);
	if (!compose_root(arena, workshop->store, &build->image, err))
		return false;
	gather_facts(arena, workshop, build);
	return true;
}
