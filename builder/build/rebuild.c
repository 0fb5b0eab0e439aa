#include "builder/build/rebuild.h"

#include "base/text/path.h"
#include "builder/build/reproduce.h"
#include "builder/dockerfile/dockerfile.h"
#include "builder/lock/kept.h"
#include "builder/recipe/recipe.h"
#include "gate/deployment/drift.h"

static bool is_material(const struct build_claims *claims, const struct source_file *file)
{
	const struct digest digest = digest_of(file->text);

	vec_each (material, &claims->materials)
		if (streq(material->name, file->name) && digest_eq(&material->digest, &digest))
			return true;
	return false;
}

static bool are_claimed(const struct build_claims *claims, const struct source_files *files)
{
	if (!files->len)
		return false;
	const struct digest recipe = digest_of(files->items[0].text),
			    lock = digest_of(files->items[1].text);

	for (size_t i = 2; i < files->len; i++)
		if (!is_material(claims, &files->items[i]))
			return false;
	return digest_eq(&recipe, &claims->recipe) && digest_eq(&lock, &claims->lock);
}

/* Two recipes can give one image, so the record must be the one that this provenance names. */
static bool find_sources(const struct rebuild *rebuild, struct source_files *out, struct error *err)
{
	const struct attestation_set *set = rebuild->verification->root;
	struct arena *arena = rebuild->verification->arena;
	struct attestations trusted =
		attestations_trusted(arena, set, PREDICATE_SOURCES, ROLE_BUILDER);

	vec_each (attestation, &trusted) {
		AUTO_JSON sources = record_predicate(attestation->record);

		source_files_from_evidence(arena, sources, out);
		if (are_claimed(&rebuild->claims, out))
			return true;
	}
	return fail(err, FAULT_REJECTED, "%s",
		    trusted.len
			    ? "the attached recipe and lock are not those that the provenance names"
			    : attestations_explain_absence(arena, set, PREDICATE_SOURCES,
							   ROLE_BUILDER, "recipe"));
}

static bool hint_at_source(struct error *err)
{
	if (!streq(err->reason, REASON_NO_LOCAL_FILE))
		return false;
	return fail_hint(err,
			 "local files are not attached; name the recipe's folder with --source");
}

static bool add_ancestors(struct rebuild *rebuild, const struct source_files *files,
			  struct error *err)
{
	struct arena *arena = rebuild->verification->arena;
	const struct plans ancestors = plan_ancestors(arena, rebuild->plan);

	rebuild->family = family_new();
	vec_each (ancestor, &ancestors) {
		const struct source_file *file = source_files_find(files, (*ancestor)->lock_name);
		struct lock lock;

		if (!file)
			return fail(err, FAULT_REJECTED, "%s is not among the image's sources",
				    (*ancestor)->lock_name);
		if (!lock_parse(arena, file->name, file->text, &lock, err))
			return false;
		family_add(&rebuild->family, *ancestor, &lock, file->text);
	}
	return true;
}

static bool load_plan(struct rebuild *rebuild, const struct source_files *files, struct error *err)
{
	const struct source_reader reader = { .context = rebuild->context, .attached = files };
	const struct dockerfile_options options = { .platforms = rebuild->lock.platforms,
						    .build_contexts = rebuild->build_contexts,
						    .secrets = rebuild->secrets };
	struct arena *arena = rebuild->verification->arena;

	if (rebuild->claims.dockerfile)
		return dockerfile_load_attached(arena, files, rebuild->claims.dockerfile,
						rebuild->context ?: rebuild->source, options,
						&rebuild->plan, err);
	return recipe_load(arena, &reader, path_join(arena, rebuild->source, files->items[0].name),
			   &rebuild->plan, err);
}

bool rebuild_prepare(struct rebuild *rebuild, struct error *err)
{
	const struct verification *verification = rebuild->verification;
	struct arena *arena = verification->arena;
	struct source_files files;

	if (verification->provenance)
		rebuild->claims = slsa_read(arena, verification->provenance);
	if (!streq(rebuild->claims.build_type, BUILD_TYPE))
		return fail(err, FAULT_INPUT,
			    "imgbuild did not build this image, so it has no recipe");
	if (!find_sources(rebuild, &files, err))
		return false;
	rebuild->lock_text = files.items[1].text;
	if (!lock_parse(arena, files.items[1].name, rebuild->lock_text, &rebuild->lock, err))
		return false;
	if (!load_plan(rebuild, &files, err))
		return hint_at_source(err);
	return add_ancestors(rebuild, &files, err);
}

void rebuild_release(struct rebuild *rebuild)
{
	family_release(&rebuild->family);
}

/* When the result differs, an edited local file is the likeliest cause. */
static void warn_of_edits(const struct rebuild *rebuild, const struct check_results *results,
			  const struct build *build)
{
	struct map attested = { 0 };

	vec_each (material, &rebuild->claims.materials)
		if (material->name)
			map_put(results->arena, &attested,
				arena_printf(results->arena, "%s %s",
					     digest_hex(&material->digest).text, material->name),
				material);
	vec_each (file, &build->facts.materials)
		if (!map_get(&attested, arena_printf(results->arena, "%s %s",
						     digest_hex(&file->digest).text, file->name)))
			check_warn(results,
				   "the local file %s is not one that the image was built from",
				   file->name);
}

static bool list_differences(const struct rebuild *rebuild, const struct check_results *results,
			     const struct manifest *wanted, const struct manifest *made,
			     const struct build *build, struct error *err)
{
	const struct image_state *state = build->built.items[0]->state;
	const struct verification *verification = rebuild->verification;
	const struct build_context *ctx = state->ctx;
	struct map origins = drift_origins(verification, wanted);
	struct tree *tree;

	if (!image_read_tree(results->arena, verification->image->repository, wanted, ctx->store,
			     ctx->jobs, NULL, &tree, err))
		return false;
	check_fail(results, "it came out as another image, %.19s",
		   digest_name(&made->descriptor.blob.digest).text)
		->items = reproduce_differences(
		results->arena,
		&(struct original){ .manifest = wanted, .tree = tree, .origins = &origins }, made,
		state->tree);
	warn_of_edits(rebuild, results, build);
	return true;
}

/*
 * An equal config promises equal content, but only if the layers really are what it lists.
 * Reading the tree checks that, as a runtime would.
 */
static bool check_recompressed(const struct rebuild *rebuild, const struct check_results *results,
			       const struct manifest *wanted, const struct build *build,
			       const struct build_context *ctx, struct error *err)
{
	AUTO_JSON annotated = pairs_to_json(&wanted->annotations);
	AUTO_JSON annotated_again = pairs_to_json(&build->image.manifests.items->annotations);
	const char *then = rebuild->claims.compressor ?: "unknown", *now = build->facts.compressor;
	struct tree *tree;

	if (!image_read_tree(results->arena, rebuild->verification->image->repository, wanted,
			     ctx->store, ctx->jobs, NULL, &tree, err))
		return check_absorb(results, err);
	if (!cJSON_Compare(annotated, annotated_again, true))
		check_fail(results, "same content, but the manifest has other annotations");
	else if (streq(then, now))
		check_fail(results, "same content, but packed otherwise than %s does it", now);
	else
		check_pass(results, "same content, other compressor: %s then, %s now", then, now);
	return true;
}

/* A parent that comes out otherwise is a finding about the image, like any other difference. */
static bool check_absorb_parent(const struct check_results *results, struct error *err)
{
	return streq(err->reason, REASON_PARENT_DIFFERS) ? check_absorb(results, err)
							 : hint_at_source(err);
}

static bool rebuild_platform(const struct rebuild *rebuild, const struct build_context *ctx,
			     const struct manifest *wanted, struct error *err)
{
	const struct verification *verification = rebuild->verification;
	const struct check_results results = {
		verification->arena, verification->verdict, "rebuild",
		descriptor_is_index(&verification->image->root) ? wanted->platform : NULL
	};
	struct build build = { .plan = rebuild->plan,
			       .lock = &rebuild->lock,
			       .lock_text = rebuild->lock_text,
			       .family = &rebuild->family };
	const struct platform *platform;

	if (!platform_parse(wanted->platform, &platform, err))
		return false;
	platforms_add(verification->arena, &build.platforms, platform);
	if (!build_run(verification->arena, ctx, &build, err))
		return check_absorb_parent(&results, err);
	const struct manifest *made = build.image.manifests.items;

	if (digest_eq(&made->descriptor.blob.digest, &wanted->descriptor.blob.digest)) {
		check_pass(&results, "building %s again gave the same digest", rebuild->plan->name);
		return true;
	}
	if (digest_eq(&made->config_blob.blob.digest, &wanted->config_blob.blob.digest))
		return check_recompressed(rebuild, &results, wanted, &build, ctx, err);
	return list_differences(rebuild, &results, wanted, made, &build, err);
}

/* The lock names each by its hash, so it does not matter which record has it. */
static bool load_kept_files(const struct rebuild *rebuild, const struct store *store,
			    struct error *err)
{
	const struct attestations trusted =
		attestations_trusted(rebuild->verification->arena, rebuild->verification->root,
				     PREDICATE_SOURCES, ROLE_BUILDER);

	vec_each (attestation, &trusted) {
		AUTO_JSON sources = record_predicate(attestation->record);

		if (!kept_files_from_evidence(store, sources, err))
			return false;
	}
	return true;
}

bool rebuild_run(struct rebuild *rebuild, const struct build_context *ctx, struct error *err)
{
	struct build_context uncached = *ctx;

	if (!load_kept_files(rebuild, ctx->store, err))
		return false;
	uncached.ignore_cache = true;
	uncached.parents = &rebuild->family.images;
	vec_each (manifest, &rebuild->verification->image->manifests)
		if (!rebuild_platform(rebuild, &uncached, manifest, err))
			return false;
	return true;
}
