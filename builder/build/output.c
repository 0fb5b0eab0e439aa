#include "builder/build/output.h"

#include "base/io/file.h"
#include "base/io/staging.h"
#include "base/text/path.h"
#include "builder/lock/kept.h"
#include "oci/image/layout.h"
#include "provenance/evidence.h"
#include "provenance/keep.h"
#include "sbom/formats/cyclonedx.h"
#include "sbom/formats/spdx.h"
#include "sbom/origins.h"

struct output {
	struct arena *arena;
	const struct store *store;
	const struct build *build;
	const struct key *key;
	const char *folder;
	struct repository *evidence;
	struct image image; /* the build's, with the layers that are written */
};

static bool write_json(const struct output *output, const char *name, const cJSON *document,
		       struct error *err)
{
	AUTO(arena) scratch = { 0 };

	return file_create(path_join(&scratch, output->folder, name),
			   json_print_indented(&scratch, document), 0666, err);
}

static bool choose_layers(struct output *output, enum output_layers wanted, struct error *err)
{
	struct digests layers = { 0 };

	output->image.root = output->build->image.root;
	vec_each (manifest, &output->build->image.manifests) {
		struct manifest written = *manifest;

		written.layers = (struct descriptors){ 0 };
		vec_each (layer, &manifest->layers) {
			if (wanted == OUTPUT_LAYERS_AT_HAND &&
			    store_is_deferred(output->store, &layer->blob.digest, NULL))
				continue;
			vec_push(output->arena, &written.layers, *layer);
			vec_push(output->arena, &layers, layer->blob.digest);
		}
		vec_push(output->arena, &output->image.manifests, written);
	}
	return store_fetch_all_deferred(output->store, &layers, err);
}

static bool write_layout(const struct output *output, const char *name, struct repository **layout,
			 struct error *err)
{
	const struct image *image = &output->image;

	return layout_create(output->arena, path_join(output->arena, output->folder, name), layout,
			     err) &&
	       image_write(image, output->store, *layout, err) &&
	       (*layout)->ops->tag(*layout, output->store, &image->root,
				   output->build->plan->version, err);
}

static bool attest(const struct output *output, const struct descriptor *subject, const char *type,
		   const cJSON *predicate, struct error *err)
{
	return evidence_attest(output->evidence, output->store, subject, output->build->plan->name,
			       type, predicate, output->key, err);
}

static bool describe_platform(const struct output *output, const struct built_platform *built,
			      const struct descriptor *manifest, struct error *err)
{
	const char *stem = output->build->built.len == 1
				   ? "sbom"
				   : arena_printf(output->arena, "sbom.linux-%s",
						  built->state->platform->architecture);
	AUTO_JSON spdx = spdx_document(&built->state->inventory);
	AUTO_JSON cyclonedx = cyclonedx_document(&built->state->inventory);
	AUTO_JSON origins = origins_document(&built->entries);

	return write_json(output, arena_printf(output->arena, "%s.spdx.json", stem), spdx, err) &&
	       write_json(output, arena_printf(output->arena, "%s.cdx.json", stem), cyclonedx,
			  err) &&
	       attest(output, manifest, PREDICATE_SPDX, spdx, err) &&
	       attest(output, manifest, PREDICATE_CYCLONEDX, cyclonedx, err) &&
	       attest(output, manifest, PREDICATE_ORIGINS, origins, err);
}

static cJSON *source_to_json(const char *name, struct str text)
{
	return JSON_OBJECT({ "name", json_string(name) }, { "text", json_string(text.ptr) });
}

static cJSON *sources_document(const struct build *build)
{
	cJSON *others = cJSON_CreateArray();

	vec_each (file, &build->other_sources)
		json_append(others, source_to_json(file->name, file->text));
	return JSON_OBJECT({ "recipe", source_to_json(build->facts.recipe.name,
						      build->plan->sources.items->text) },
			   { "lock", source_to_json(build->facts.lock.name, build->lock_text) },
			   { "files", json_unless_empty(others) });
}

/* What holds for the whole build goes on the index and on each child: tools look at only one. */
static bool describe_build(const struct output *output, struct error *err)
{
	const struct build *build = output->build;
	struct descriptors described = { 0 };
	struct subjects subjects = { 0 };

	vec_push(output->arena, &described, build->image.root);
	vec_each (manifest, &build->image.manifests)
		if (descriptor_is_index(&build->image.root))
			vec_push(output->arena, &described, manifest->descriptor);
	vec_each (descriptor, &described)
		vec_push(output->arena, &subjects, { build->plan->name, descriptor->blob.digest });

	AUTO_JSON signature = JSON_OBJECT({ "buildType", json_string(BUILD_TYPE) });
	AUTO_JSON predicate = slsa_predicate(&build->facts);
	AUTO_JSON provenance = statement_document(&subjects, PREDICATE_PROVENANCE, predicate);
	AUTO_JSON sources = sources_document(build);

	if (!kept_files_to_evidence(output->store, &build->kept, sources, err))
		return false;
	vec_each (descriptor, &described)
		if (!evidence_attach(output->evidence, output->store, descriptor, provenance,
				     output->key, err) ||
		    !attest(output, descriptor, PREDICATE_SOURCES, sources, err) ||
		    (output->key &&
		     !attest(output, descriptor, PREDICATE_SIGNATURE, signature, err)))
			return false;
	return write_json(output, "provenance.json", provenance, err);
}

bool output_write(const struct build_context *ctx, const struct build *build, const struct key *key,
		  const char *path, enum output_layers layers, struct error *err)
{
	AUTO(phase) phase = phase_begin(ctx->reporter, "SBOMs and output");
	AUTO(staging) staging = { 0 };
	AUTO(arena) scratch = { 0 };
	struct repository *image;

	if (!staging_begin(&staging, path, err))
		return false;
	struct output output = { &scratch, ctx->store, build, key, staging.path };

	if (!choose_layers(&output, layers, err) || !write_layout(&output, "image", &image, err) ||
	    !write_layout(&output, "evidence", &output.evidence, err) ||
	    !describe_build(&output, err))
		return false;
	for (size_t i = 0; i < build->built.len; i++)
		if (!describe_platform(&output, build->built.items[i],
				       &build->image.manifests.items[i].descriptor, err))
			return false;
	return evidence_keep(&staging, ctx->store, &build->image, ctx->reporter, err) &&
	       staging_commit(&staging, err);
}
