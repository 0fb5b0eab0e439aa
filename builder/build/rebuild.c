#include "builder/build/rebuild.h"

#include "base/text/path.h"
#include "builder/build/reproduce.h"
#include "gate/deployment/drift.h"

struct source_file {
	const char *name;
	struct str text;
};

static bool take_file(struct arena *arena, const cJSON *json, const struct digest *expected,
		      struct source_file *out)
{
	struct digest digest = digest_of(str_from(json_text(json, "text")));

	*out = (struct source_file){ arena_strdup(arena, path_name(json_text(json, "name") ?: "")),
				     str_from(arena_strdup(arena, json_text(json, "text"))) };
	return digest_eq(&digest, expected);
}

/* Two recipes can give one image, so the record must be the one that this provenance names. */
static bool find_sources(const struct rebuild *rebuild, struct source_file *recipe,
			 struct source_file *lock, struct error *err)
{
	const struct attestation_set *set = rebuild->verification->root;
	struct arena *arena = rebuild->verification->arena;
	struct attestations trusted =
		attestations_trusted(arena, set, PREDICATE_SOURCES, ROLE_BUILDER);

	vec_each (attestation, &trusted) {
		AUTO_JSON sources = record_predicate(attestation->record);

		if (take_file(arena, json_get(sources, "recipe"), &rebuild->claims.recipe,
			      recipe) &&
		    take_file(arena, json_get(sources, "lock"), &rebuild->claims.lock, lock))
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

bool rebuild_prepare(struct rebuild *rebuild, struct error *err)
{
	const struct verification *verification = rebuild->verification;
	struct arena *arena = verification->arena;
	struct source_file recipe, lock;

	if (verification->provenance)
		rebuild->claims = slsa_read(arena, verification->provenance);
	if (!streq(rebuild->claims.build_type, BUILD_TYPE))
		return fail(err, FAULT_INPUT,
			    "imgbuild did not build this image, so it has no recipe");
	if (!find_sources(rebuild, &recipe, &lock, err))
		return false;
	rebuild->lock_text = lock.text;
	return lock_parse(arena, lock.name, lock.text, &rebuild->lock, err) &&
	       (recipe_parse(arena, path_join(arena, rebuild->source, recipe.name),
			     rebuild->context, recipe.text, &rebuild->recipe, err) ||
		hint_at_source(err));
}

/* When the result differs, an edited local file is the likeliest cause. */
static void warn_of_edits(const struct rebuild *rebuild, const struct check_results *results,
			  const struct image_state *state)
{
	struct map attested = { 0 };

	vec_each (material, &rebuild->claims.materials)
		if (material->name)
			map_put(results->arena, &attested, material->name, &material->digest);
	vec_each (file, &state->local_files) {
		const struct digest *digest = map_get(&attested, file->name);

		if (!digest || !digest_eq(digest, &file->digest))
			check_warn(results,
				   "the local file %s is not one that the image was built from",
				   file->name);
	}
}

static bool list_differences(const struct rebuild *rebuild, const struct check_results *results,
			     const struct manifest *wanted, const struct manifest *made,
			     const struct image_state *state, struct error *err)
{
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
		results->arena, &(struct original){ wanted, tree, &origins }, made, state->tree);
	warn_of_edits(rebuild, results, state);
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

static bool rebuild_platform(const struct rebuild *rebuild, const struct build_context *ctx,
			     const struct manifest *wanted, struct error *err)
{
	const struct verification *verification = rebuild->verification;
	const struct check_results results = {
		verification->arena, verification->verdict, "rebuild",
		descriptor_is_index(&verification->image->root) ? wanted->platform : NULL
	};
	struct build build = { &rebuild->recipe, &rebuild->lock, rebuild->lock_text };
	const struct platform *platform;

	if (!platform_parse(wanted->platform, &platform, err))
		return false;
	platforms_add(verification->arena, &build.platforms, platform);
	if (!build_run(verification->arena, ctx, &build, err))
		return hint_at_source(err);
	const struct manifest *made = build.image.manifests.items;

	if (digest_eq(&made->descriptor.blob.digest, &wanted->descriptor.blob.digest)) {
		check_pass(&results, "building %s again gave the same digest",
			   rebuild->recipe.name);
		return true;
	}
	if (digest_eq(&made->config_blob.blob.digest, &wanted->config_blob.blob.digest))
		return check_recompressed(rebuild, &results, wanted, &build, ctx, err);
	return list_differences(rebuild, &results, wanted, made, &build.built.items[0]->state, err);
}

bool rebuild_run(const struct rebuild *rebuild, const struct build_context *ctx, struct error *err)
{
	struct build_context uncached = *ctx;

	uncached.ignore_cache = true;
	vec_each (manifest, &rebuild->verification->image->manifests)
		if (!rebuild_platform(rebuild, &uncached, manifest, err))
			return false;
	return true;
}
