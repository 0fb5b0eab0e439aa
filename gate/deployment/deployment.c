#include "gate/deployment/deployment.h"

#include "base/memory/map.h"
#include "base/text/units.h"
#include "sbom/diff.h"
#include "sbom/formats/reader.h"

#define MOST_COMPARISONS 8 /* each may cost a visit to a registry */

/* The containers that run one digest from one place, or that share a tag and nothing more. */
struct group {
	const struct container *first;
	size_t count;
};

struct census {
	VEC(struct group *) groups;
	size_t ignored;
};

static bool is_ignored(const struct deployment *deployment, const struct container *container)
{
	vec_each (pattern, &deployment->ignored)
		if (container_matches(container, *pattern))
			return true;
	return false;
}

static struct census take_census(struct arena *arena, const struct deployment *deployment)
{
	struct census census = { 0 };
	struct map known = { 0 };

	vec_each (container, &deployment->containers) {
		if (is_ignored(deployment, container)) {
			census.ignored++;
			continue;
		}
		const char *key = arena_printf(arena, "%s %s", digest_hex(&container->digest).text,
					       container->source);
		struct group *group = map_get(&known, key);

		if (!group) {
			group = arena_new(arena, struct group);
			group->first = container;
			map_put(arena, &known, key, group);
			vec_push(arena, &census.groups, group);
		}
		group->count++;
	}
	return census;
}

static const char *group_title(struct arena *arena, const struct group *group)
{
	return group->count == 1 ? group->first->title
				 : arena_printf(arena, "%s, and %zu more,", group->first->title,
						group->count - 1);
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
	struct image narrowed = { image->repository, image->root };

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

static bool check_not_empty(const struct check_results *results, const struct census *census)
{
	if (census->groups.len)
		return true;
	if (census->ignored)
		check_fail(results, "no container is left to check: --ignore names all %zu",
			   census->ignored);
	else
		check_fail(results, "no container was found");
	return false;
}

static bool check_known(const struct check_results *results, const struct group *group)
{
	if (digest_is_set(&group->first->digest))
		return true;
	check_fail(results, "%s runs an unknown image: \"%s\" names no digest, and a tag can move",
		   group_title(results->arena, group), group->first->image);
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

static const char *ignored_note(struct arena *arena, const struct census *census)
{
	return census->ignored ? arena_printf(arena, " (%zu more ignored)", census->ignored) : "";
}

void deployment_check_image(const struct deployment *deployment,
			    const struct verification *verification)
{
	struct arena *arena = verification->arena;
	const struct check_results results = { arena, verification->verdict, "deployed" };
	struct census census = take_census(arena, deployment);
	size_t matching = 0, comparisons = 0;

	if (!check_not_empty(&results, &census))
		return;
	vec_each (group, &census.groups) {
		const struct container *container = (*group)->first;

		if (!check_known(&results, *group))
			continue;
		if (find_running(verification->image, &container->digest)) {
			matching += (*group)->count;
			continue;
		}
		struct check *check = check_fail(&results, "%s runs another image, %.19s",
						 group_title(arena, *group),
						 digest_name(&container->digest).text);

		if (comparisons++ < MOST_COMPARISONS)
			explain_mismatch(deployment, verification, container, check);
	}
	if (matching)
		check_pass(&results, "this image runs in %s%s",
			   count_of(arena, matching, "container"), ignored_note(arena, &census));
}

static bool check_group(const struct deployment *deployment, const struct verify_options *options,
			const struct check_results *results, const struct group *group,
			struct error *err)
{
	const struct container *container = group->first;
	const struct digest_text digest = digest_name(&container->digest);
	struct arena *arena = results->arena;
	struct verdict verdict;
	struct image image;

	if (!find_image(deployment, container, &image, err)) {
		if (err->fault == FAULT_UNAVAILABLE || err->fault == FAULT_SYSTEM)
			return fail_within(err, "%s", container->title);
		check_fail(results, "%s runs %.19s, which cannot be found: %s",
			   group_title(arena, group), digest.text, err->message);
		error_release(err);
		return true;
	}
	struct container running = *container;

	deployment_narrow(arena, &(struct deployment){ { &running, 1 } }, &image);
	if (deployment->platform)
		verify_narrow(arena, &image, deployment->platform);
	if (!verify_image(arena, options, &image, &verdict, err))
		return fail_within(err, "%s", container->title);
	bool accepted = verdict_accepted(&verdict);

	(accepted ? check_pass : check_fail)(results, "%s runs %s@%.19s, which %s the policy",
					     group_title(arena, group), image.repository->name,
					     digest.text, accepted ? "meets" : "fails")
		->items = verdict_failures(arena, &verdict);
	vec_each (warning, &verdict.warnings)
		check_warn(results, "%s: %s", container->title, *warning);
	return true;
}

bool deployment_check_each(struct arena *arena, const struct deployment *deployment,
			   const struct verify_options *options, struct verdict *out,
			   struct error *err)
{
	struct verdict verdict = { 0 };
	const struct check_results results = { arena, &verdict, "deployed" };
	struct census census = take_census(arena, deployment);

	*out = verdict;
	check_not_empty(&results, &census);
	vec_each (group, &census.groups)
		if (check_known(&results, *group) &&
		    !check_group(deployment, options, &results, *group, err))
			return false;
	*out = verdict;
	return true;
}
