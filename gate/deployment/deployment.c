#include "gate/deployment/deployment.h"

#include "base/memory/map.h"
#include "base/text/units.h"
#include "sbom/diff.h"
#include "sbom/formats/reader.h"

#define MOST_COMPARISONS 8 /* each may cost a visit to a registry */

/* The containers that have the same digest, or only a tag, from the same places and in one state.
 */
struct group {
	const struct container *first;
	size_t count;
};

struct grouped_containers {
	VEC(struct group *) groups;
	size_t ignored, running;
	struct strings idle; /* "TITLE is not running (WHY)" */
};

static bool is_ignored(const struct deployment *deployment, const struct container *container)
{
	vec_each (pattern, &deployment->ignored)
		if (container_matches(container, *pattern))
			return true;
	return false;
}

static struct grouped_containers group_containers(struct arena *arena,
						  const struct deployment *deployment)
{
	struct grouped_containers grouped = { 0 };
	struct map known = { 0 };

	vec_each (container, &deployment->containers) {
		if (is_ignored(deployment, container)) {
			grouped.ignored++;
			continue;
		}
		if (container->idle)
			strings_pushf(arena, &grouped.idle, "%s is not running (%s)",
				      container->title, container->idle);
		grouped.running += !container->idle;
		const char *key = arena_printf(
			arena, "%s %s %s %s", digest_hex(&container->digest).text,
			container->source, strings_join(arena, &container->repositories, ","),
			container->idle ?: "");
		struct group *group = map_get(&known, key);

		if (!group) {
			group = arena_new(arena, struct group);
			group->first = container;
			map_put(arena, &known, key, group);
			vec_push(arena, &grouped.groups, group);
		}
		group->count++;
	}
	return grouped;
}

/* The start of a sentence: "prod/web/app, and 2 more, runs". */
static const char *group_runs(struct arena *arena, const struct group *group)
{
	const struct container *first = group->first;
	const char *more =
		group->count > 1 ? arena_printf(arena, ", and %zu more,", group->count - 1) : "";

	if (first->idle)
		return arena_printf(arena, "%s%s is not running (%s), and has", first->title, more,
				    first->idle);
	return arena_printf(arena, "%s%s runs", first->title, more);
}

/* Runtimes name what runs by the index, the manifest or the config. */
static bool could_run_as(const struct image *image, const struct manifest *manifest,
			 const struct digest *digest)
{
	return digest_eq(digest, &image->root.blob.digest) ||
	       digest_eq(digest, &manifest->descriptor.blob.digest) ||
	       digest_eq(digest, &manifest->config_blob.blob.digest);
}

static const struct manifest *find_running(const struct image *image, const struct digest *digest)
{
	vec_each (manifest, &image->manifests)
		if (could_run_as(image, manifest, digest))
			return manifest;
	return NULL;
}

void deployment_narrow(struct arena *arena, const struct deployment *deployment,
		       struct image *image)
{
	struct image narrowed = { .repository = image->repository, .root = image->root };

	vec_each (manifest, &image->manifests) {
		bool may_run = false;

		vec_each (container, &deployment->containers)
			may_run = may_run || (could_run_as(image, manifest, &container->digest) &&
					      !is_ignored(deployment, container));
		if (may_run)
			vec_push(arena, &narrowed.manifests, *manifest);
	}
	if (narrowed.manifests.len)
		*image = narrowed;
}

static void check_any_running(const struct check_results *results,
			      const struct deployment *deployment,
			      const struct grouped_containers *grouped)
{
	struct strings volumes = { 0 };

	strings_extend(results->arena, &volumes, &deployment->containers.image_volumes);
	strings_sort_unique(&volumes);
	vec_each (volume, &volumes)
		check_warn(results, "the image volume %s is not checked", *volume);
	if (grouped->running)
		return;
	if (grouped->idle.len)
		check_fail(results, "no container is running")->items = grouped->idle;
	else if (grouped->ignored)
		check_fail(results, "no container is left to check: --ignore names all %zu",
			   grouped->ignored);
	else
		check_fail(results, "no container was found");
}

static bool check_known(const struct check_results *results, const struct group *group)
{
	if (digest_is_set(&group->first->digest))
		return true;
	check_fail(results, "%s an unknown image: \"%s\" names no digest, and a tag can move",
		   group_runs(results->arena, group), group->first->image);
	return false;
}

/* Whatever the registry offers is believed only if it has the running digest. */
static bool find_image(const struct deployment *deployment, const struct container *container,
		       struct image *out, struct error *err)
{
	return deployment->finder.find(deployment->finder.context, container->source, out, err) &&
	       (find_running(out, &container->digest) ||
		fail(err, FAULT_REJECTED, "%s now names another image", container->source));
}

/* This only explains a rejection, so any SBOM will do, signed or not. */
static bool read_any_sbom(struct arena *arena, const struct image *image,
			  const struct manifest *manifest, struct inventory *out, struct error *err)
{
	struct records records;

	if (!evidence_list(arena, image->repository, &manifest->descriptor.blob.digest, &records,
			   err))
		return false;
	const struct record *sbom = evidence_find(&records, PREDICATE_CYCLONEDX)
					    ?: evidence_find(&records, PREDICATE_SPDX);

	return sbom && sbom_parse(arena, sbom->statement, out, err);
}

static const struct manifest *for_platform(const struct image *image, const char *platform)
{
	vec_each (manifest, &image->manifests)
		if (streq(manifest->platform, platform))
			return manifest;
	return NULL;
}

static void explain_mismatch(const struct deployment *deployment,
			     const struct verification *verification,
			     const struct container *container, struct check *check)
{
	const struct image *expected = verification->image;
	struct arena *arena = verification->arena;
	AUTO(error) unavailable = { 0 };
	struct inventory from, to;
	struct image running;

	if (!image_read(arena, expected->repository, digest_name(&container->digest).text, &running,
			&unavailable) &&
	    !find_image(deployment, container, &running, &unavailable))
		return;
	const struct manifest *found = find_running(&running, &container->digest);
	const struct manifest *wanted = found ? for_platform(expected, found->platform) : NULL;

	if (!wanted || !read_any_sbom(arena, expected, wanted, &from, &unavailable) ||
	    !read_any_sbom(arena, &running, found, &to, &unavailable))
		return;
	struct package_changes changes = inventory_diff(arena, &from, &to);

	check->detail = arena_printf(arena, "%s: %s", check->detail,
				     package_changes_summary(arena, &changes));
	vec_each (change, &changes)
		strings_push(arena, &check->items, package_change_text(arena, change));
}

static const char *ignored_note(struct arena *arena, const struct grouped_containers *grouped)
{
	return grouped->ignored ? arena_printf(arena, " (%zu more ignored)", grouped->ignored) : "";
}

/*
 * A runtime reports whichever repository it first pulled a digest from, while a deprecation or a
 * failure may lie in the one that the Pod names. Its records can only turn an acceptance down.
 */
static bool consult(const struct deployment *deployment, const struct verification *verification,
		    const struct check_results *results, const struct group *group,
		    const char *name, struct error *err)
{
	struct repository *other;
	struct verdict joint;

	if (streq(name, verification->image->repository->name))
		return true;
	if (!deployment->finder.open(deployment->finder.context, name, &other, err) ||
	    !verification_consult(verification, other, &joint, err))
		return fail_within(err, "%s is named by %s, but cannot be asked about it", name,
				   group->first->title);
	vec_each (warning, &joint.warnings)
		if (!strings_contain(&verification->verdict->warnings, *warning))
			check_warn(results, "%s: %s", name, *warning);
	if (!verdict_accepted(&joint))
		check_fail(results, "%s an image that fails the policy by the attestations in %s",
			   group_runs(results->arena, group), name)
			->items = verdict_failures(results->arena, &joint);
	return true;
}

/* IMAGE names the evidence to go by, and may be a folder on a machine that reaches no registry. */
static void consult_if_possible(const struct deployment *deployment,
				const struct verification *verification,
				const struct check_results *results, const struct group *group,
				struct map *asked)
{
	vec_each (name, &group->first->repositories) {
		AUTO(error) err = { 0 };

		if (map_add(results->arena, asked, *name) &&
		    !consult(deployment, verification, results, group, *name, &err))
			check_warn(results, "%s", err.message);
	}
}

void deployment_check_image(const struct deployment *deployment,
			    const struct verification *verification)
{
	struct arena *arena = verification->arena;
	const struct check_results results = verification_results(verification, "deployed");
	bool is_accepted = verdict_accepted(verification->verdict);
	struct grouped_containers grouped = group_containers(arena, deployment);
	size_t running = 0, comparisons = 0;
	struct map asked = { 0 };

	check_any_running(&results, deployment, &grouped);
	vec_each (group, &grouped.groups) {
		const struct container *container = (*group)->first;

		if (!check_known(&results, *group))
			continue;
		if (find_running(verification->image, &container->digest)) {
			running += container->idle ? 0 : (*group)->count;
			if (is_accepted)
				consult_if_possible(deployment, verification, &results, *group,
						    &asked);
			continue;
		}
		struct check *check =
			check_fail(&results, "%s another image, %.19s", group_runs(arena, *group),
				   digest_name(&container->digest).text);

		if (comparisons++ < MOST_COMPARISONS)
			explain_mismatch(deployment, verification, container, check);
	}
	if (running)
		check_pass(&results, "this image runs in %s%s",
			   count_of(arena, running, "container"), ignored_note(arena, &grouped))
			->items = grouped.idle;
}

/* An outage is no verdict. Anything else that keeps a registry from answering is a rejection. */
static bool absorb_refusal(const struct check_results *results, const char *context,
			   struct error *err)
{
	if (err->fault == FAULT_UNAVAILABLE || err->fault == FAULT_SYSTEM)
		return false;
	check_fail(results, "%s%s", context, err->message);
	error_release(err);
	return true;
}

static bool check_group(const struct deployment *deployment, const struct verify_options *options,
			const struct check_results *results, const struct group *group,
			struct error *err)
{
	struct container running = *group->first;
	const struct digest_text digest = digest_name(&running.digest);
	struct arena *arena = results->arena;
	struct verdict verdict = { 0 };
	struct image image;
	struct verification verification = {
		.arena = arena, .options = options, .image = &image, .verdict = &verdict
	};

	if (!find_image(deployment, &running, &image, err))
		return absorb_refusal(results,
				      arena_printf(arena, "%s %.19s, which cannot be found: ",
						   group_runs(arena, group), digest.text),
				      err);
	deployment_narrow(arena,
			  &(struct deployment){ .containers = { .items = &running, .len = 1 } },
			  &image);
	if (deployment->platform)
		verify_narrow(arena, &image, deployment->platform);
	if (!verification_run(&verification, err))
		return false;
	bool accepted = verdict_accepted(&verdict);

	(accepted ? check_pass : check_fail)(results, "%s %s@%.19s, which %s the policy",
					     group_runs(arena, group), image.repository->name,
					     digest.text, accepted ? "meets" : "fails")
		->items = verdict_failures(arena, &verdict);
	vec_each (warning, &verdict.warnings)
		check_warn(results, "%s: %s", running.title, *warning);
	if (!accepted)
		return true;
	vec_each (name, &running.repositories)
		if (!consult(deployment, &verification, results, group, *name, err) &&
		    !absorb_refusal(results, "", err))
			return false;
	return true;
}

bool deployment_check_each(struct arena *arena, const struct deployment *deployment,
			   const struct verify_options *options, struct verdict *out,
			   struct error *err)
{
	struct verdict verdict = { 0 };
	const struct check_results results = { .arena = arena,
					       .verdict = &verdict,
					       .name = "deployed" };
	struct grouped_containers grouped = group_containers(arena, deployment);

	*out = verdict;
	check_any_running(&results, deployment, &grouped);
	vec_each (group, &grouped.groups)
		if (check_known(&results, *group) &&
		    !check_group(deployment, options, &results, *group, err))
			return fail_within(err, "%s", (*group)->first->title);
	if (grouped.ignored && grouped.groups.len)
		check_pass(&results, "--ignore leaves %s unchecked",
			   count_of(arena, grouped.ignored, "container"));
	*out = verdict;
	return true;
}
