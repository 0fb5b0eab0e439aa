#include "builder/build/output.h"

#include "base/io/file.h"
#include "base/io/staging.h"
#include "base/pool.h"
#include "base/text/path.h"
#include "builder/build/sealed_cache.h"
#include "builder/lock/kept.h"
#include "oci/image/layout.h"
#include "provenance/evidence.h"
#include "provenance/keep.h"
#include "sbom/formats/cyclonedx.h"
#include "sbom/formats/spdx.h"
#include "sbom/origins.h"

/* One attestation. They are made side by side, and attached in order. */
struct document {
	const char *type;
	const struct descriptor *subject;
	const struct built_platform *built; /* NULL for what holds for the whole build */
	const char *file;		    /* of its copy beside the layouts, or NULL */
	struct arena *arena;
};

struct output {
	struct arena *arena;
	const struct store *store;
	const struct build *build;
	const struct key *key;
	const char *folder;
	bool ignore_cache;
	struct image image;	  /* the build's, with the layers that are written */
	struct subjects subjects; /* of the provenance */
	VEC(struct document) documents;
	struct sealed_record *records; /* one for each */
};

static bool write_json(const struct output *output, const char *name, const cJSON *document,
		       struct digest *digest, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const struct str text = json_print_indented(&scratch, document);

	if (digest)
		*digest = digest_of(text);
	return file_create(path_join(&scratch, output->folder, name), text, 0666, err);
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

static void add_document(struct output *output, struct document document)
{
	document.arena = arena_new_child(output->arena);
	vec_push(output->arena, &output->documents, document);
}

static void plan_build_documents(struct output *output, const struct descriptor *subject,
				 const char *file)
{
	vec_push(output->arena, &output->subjects,
		 { .name = output->build->plan->name, .digest = subject->blob.digest });
	add_document(output, (struct document){ .type = PREDICATE_PROVENANCE,
						.subject = subject,
						.file = file });
	add_document(output, (struct document){ .type = PREDICATE_SOURCES, .subject = subject });
	if (output->key)
		add_document(output,
			     (struct document){ .type = PREDICATE_SIGNATURE, .subject = subject });
}

static void plan_platform_documents(struct output *output, size_t index)
{
	const struct build *build = output->build;
	struct document document = { .subject = &build->image.manifests.items[index].descriptor,
				     .built = build->built.items[index] };
	const char *stem = build->built.len == 1
				   ? "sbom"
				   : arena_printf(output->arena, "sbom.linux-%s",
						  document.built->state->platform->architecture);
	const struct {
		const char *type, *file;
	} kinds[] = { { PREDICATE_SPDX, arena_printf(output->arena, "%s.spdx.json", stem) },
		      { PREDICATE_CYCLONEDX, arena_printf(output->arena, "%s.cdx.json", stem) },
		      { PREDICATE_ORIGINS, NULL } };

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		document.type = kinds[i].type;
		document.file = kinds[i].file;
		add_document(output, document);
	}
}

/* What holds for the whole build goes on the index and on each child: tools look at only one. */
static void plan_documents(struct output *output)
{
	const struct image *image = &output->build->image;

	for (size_t i = 0; i < output->build->built.len; i++)
		plan_platform_documents(output, i);
	plan_build_documents(output, &image->root, "provenance.json");
	vec_each (manifest, &image->manifests)
		if (descriptor_is_index(&image->root))
			plan_build_documents(output, &manifest->descriptor, NULL);
}

static bool seal(const struct output *output, size_t index, const cJSON *predicate,
		 struct error *err)
{
	const struct document *document = &output->documents.items[index];
	const bool is_provenance = streq(document->type, PREDICATE_PROVENANCE);
	struct subject own = { .name = output->build->plan->name,
			       .digest = document->subject->blob.digest };
	const struct subjects alone = { .items = &own, .len = 1 };
	AUTO_JSON statement = statement_document(is_provenance ? &output->subjects : &alone,
						 document->type, predicate);

	if (is_provenance && document->file &&
	    !write_json(output, document->file, statement, NULL, err))
		return false;
	return evidence_seal(document->arena, output->store, document->subject, statement,
			     output->key, &output->records[index], err);
}

static bool make_build_document(const struct output *output, size_t index, struct error *err)
{
	const struct build *build = output->build;
	const char *type = output->documents.items[index].type;
	AUTO_JSON predicate = NULL;

	if (streq(type, PREDICATE_PROVENANCE)) {
		predicate = slsa_predicate(&build->facts);
	} else if (streq(type, PREDICATE_SIGNATURE)) {
		predicate = JSON_OBJECT({ "buildType", json_string(BUILD_TYPE) });
	} else {
		predicate = sources_document(build);
		if (!kept_files_to_evidence(output->store, &build->kept, predicate, err))
			return false;
	}
	return seal(output, index, predicate, err);
}

static cJSON *origins_of(const struct built_platform *built)
{
	AUTO(arena) scratch = { 0 };

	return json_verbatim(origins_print(&scratch, &built->entries).ptr);
}

/* These are large, and the same in each build of the image. */
static bool make_platform_document(const struct output *output, size_t index, struct error *err)
{
	const struct document *document = &output->documents.items[index];
	const struct inventory *inventory = &document->built->state->inventory;
	struct statement_identity identity = { .name = output->build->plan->name,
					       .subject = document->subject,
					       .type = document->type,
					       .predicate = document->built->entries_digest };
	AUTO_JSON predicate = NULL;
	struct digest key;

	if (!streq(document->type, PREDICATE_ORIGINS)) {
		predicate = streq(document->type, PREDICATE_SPDX) ? spdx_document(inventory)
								  : cyclonedx_document(inventory);
		if (!write_json(output, document->file, predicate, &identity.predicate, err))
			return false;
	}
	const bool has_key = sealed_cache_key(&identity, output->key, &key);

	if (has_key && !output->ignore_cache &&
	    sealed_cache_load(document->arena, output->store, &key, &output->records[index]))
		return true;
	predicate = predicate ?: origins_of(document->built);
	return seal(output, index, predicate, err) &&
	       (!has_key || sealed_cache_save(output->store, &key, &output->records[index], err));
}

static bool make_document(void *context, size_t index, struct error *err)
{
	const struct output *output = context;

	return output->documents.items[index].built ? make_platform_document(output, index, err)
						    : make_build_document(output, index, err);
}

/* A KMS's helper or cosign may not expect a second of itself. */
static unsigned signers_at_once(const struct build_context *ctx, const struct key *key)
{
	return key && (key->program || key->keyless) ? 1 : ctx->jobs;
}

static bool attach_records(const struct output *output, struct repository *evidence,
			   struct error *err)
{
	const struct sealed_record *records = output->records;

	for (size_t first = 0, end = 1; end <= output->documents.len; end++) {
		if (end < output->documents.len &&
		    digest_eq(&records[end].subject, &records[first].subject))
			continue;
		if (!evidence_attach_sealed(evidence, output->store, records + first, end - first,
					    err))
			return false;
		first = end;
	}
	return true;
}

static bool write_folder(struct output *output, unsigned threads, struct error *err)
{
	struct repository *image, *evidence;
	AUTO(pool) making = { 0 };

	plan_documents(output);
	output->records = arena_array(output->arena, struct sealed_record, output->documents.len);
	pool_start(&making, threads - 1, output->documents.len, make_document, output);
	if (!write_layout(output, "image", &image, err) ||
	    !write_layout(output, "evidence", &evidence, err))
		return false;
	return pool_finish(&making, err) && attach_records(output, evidence, err);
}

bool output_write(const struct build_context *ctx, const struct build *build, const struct key *key,
		  const char *path, enum output_layers layers, struct error *err)
{
	AUTO(phase) phase = phase_begin(ctx->reporter, "SBOMs and output");
	AUTO(staging) staging = { 0 };
	AUTO(arena) scratch = { 0 };

	if (!staging_begin(&staging, path, err))
		return false;
	struct output output = { .arena = &scratch,
				 .store = ctx->store,
				 .build = build,
				 .key = key,
				 .folder = staging.path,
				 .ignore_cache = ctx->ignore_cache };

	if (!choose_layers(&output, layers, err) ||
	    !write_folder(&output, signers_at_once(ctx, key), err))
		return false;
	return evidence_keep(&staging, ctx->store, &build->image, ctx->reporter, err) &&
	       staging_commit(&staging, err);
}
