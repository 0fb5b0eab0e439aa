#include "builder/build/reproduce.h"

#include "gate/deployment/drift.h"
#include "oci/tree/line_diff.h"

#include <unistd.h>

#define MOST_FILES_QUOTED 20
#define SECONDS_APART 2 /* zip files keep only even ones */

static const struct origin *origin_of_change(const struct original *original,
					     const struct file_change *change)
{
	if (change->to)
		return change->to->origin;
	return original->origins ? map_get(original->origins, change->path) : change->from->origin;
}

struct strings reproduce_differences(struct arena *arena, const struct original *original,
				     const struct manifest *manifest, const struct tree *tree)
{
	struct file_changes changes = tree_diff(arena, original->tree, tree);
	AUTO_JSON before = image_config_to_json(&original->manifest->config);
	AUTO_JSON after = image_config_to_json(&manifest->config);
	struct strings lines = { 0 };
	size_t quoted = 0;

	if (!cJSON_Compare(before, after, true))
		strings_push(arena, &lines, "the image's settings: changed");
	vec_each (change, &changes) {
		strings_push(arena, &lines,
			     drift_line(arena, change, origin_of_change(original, change)));
		if (original->store && quoted < MOST_FILES_QUOTED)
			quoted += line_diff(arena, original->store, change, &lines);
	}
	if (!lines.len)
		strings_push(arena, &lines,
			     "no file differs, only how they are linked, layered or dated");
	return lines;
}

static struct strings compare_builds(struct arena *arena, const struct build *first,
				     const struct build *second)
{
	struct strings all = { 0 };

	for (size_t i = 0; i < first->built.len; i++) {
		const struct image_state *state = first->built.items[i]->state;
		const struct original original = { .manifest = &first->image.manifests.items[i],
						   .tree = state->tree,
						   .store = state->ctx->store };
		const struct manifest *manifest = &second->image.manifests.items[i];

		if (digest_eq(&original.manifest->descriptor.blob.digest,
			      &manifest->descriptor.blob.digest))
			continue;
		struct strings lines = reproduce_differences(arena, &original, manifest,
							     second->built.items[i]->state->tree);

		if (first->built.len > 1)
			strings_pushf(arena, &all, "on %s:", manifest->platform);
		strings_extend(arena, &all, &lines);
	}
	return all;
}

bool reproduce_check(const struct build_context *ctx, const struct build *first, struct error *err)
{
	struct build second = { .plan = first->plan,
				.lock = first->lock,
				.lock_text = first->lock_text,
				.platforms = first->platforms,
				.family = first->family };
	struct build_context elsewhere = *ctx;
	AUTO(arena) scratch = { 0 };
	AUTO(phase) phase = phase_begin(ctx->reporter, "checking reproducibility");

	elsewhere.is_varied = true;
	report(ctx->reporter, REPORT_NOTE, "building a second time");
	if (plan_needs_sandbox(first->plan) && time(NULL) < first->facts.started + SECONDS_APART)
		sleep(SECONDS_APART);
	if (!build_run(&scratch, &elsewhere, &second, err))
		return fail_within(err, "the second build");
	if (digest_eq(&first->image.root.blob.digest, &second.image.root.blob.digest)) {
		report(ctx->reporter, REPORT_NOTE, "reproducible: both builds gave one digest");
		return true;
	}
	struct strings lines = compare_builds(&scratch, first, &second);

	fail(err, FAULT_REJECTED, "%s is not reproducible: two builds gave %.19s and %.19s",
	     first->plan->name, digest_name(&first->image.root.blob.digest).text,
	     digest_name(&second.image.root.blob.digest).text);
	err->reason = "not_reproducible";
	error_set_detail(err, "%s", strings_join(&scratch, &lines, "\n"));
	return fail_hint(err, "make the step or package named in brackets deterministic, or list "
			      "the path under \"remove\" in [image]");
}
