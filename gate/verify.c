#include "gate/verify.h"

#include "base/text/units.h"
#include "gate/checks/checks.h"
#include "sbom/advisories/scan_result.h"

#define CLOCK_SKEW_SECONDS 300

struct ruling docket_ruling(const struct docket *docket, const char *name)
{
	const struct hearing *hearing = docket->hearing;
	bool is_child = docket->dossier != hearing->root;

	return (struct ruling){ hearing->arena, hearing->verdict, name,
				is_child ? docket->manifest->platform : NULL };
}

struct exhibits docket_demand(const struct docket *docket, const struct ruling *ruling,
			      const char *type, enum role role, const char *noun)
{
	struct exhibits trusted = dossier_trusted(ruling->arena, docket->dossier, type, role);

	if (!trusted.len)
		ruling_fail(
			ruling, "%s",
			dossier_explain_absence(ruling->arena, docket->dossier, type, role, noun));
	return trusted;
}

const char *docket_date_problem(const struct docket *docket, int64_t date, uint64_t max_age)
{
	struct arena *arena = docket->hearing->arena;
	int64_t age = docket->hearing->verification->now - date;

	if (age < -CLOCK_SKEW_SECONDS)
		return arena_printf(arena, "is dated %s, in the future", time_format(date).text);
	if (max_age && age > 0 && (uint64_t)age * 1000 > max_age)
		return arena_printf(arena, "has expired: it is dated %s, and max_age is %s",
				    time_format(date).text, duration_format(max_age).text);
	return NULL;
}

static bool open_dossiers(struct hearing *hearing, struct error *err)
{
	const struct image *image = hearing->image;
	const struct policy *policy = hearing->verification->policy;
	size_t children = descriptor_is_index(&image->root) ? image->manifests.len : 0;
	struct dossier *dossiers = arena_array(hearing->arena, struct dossier, 1 + children);

	for (size_t i = 0; i <= children; i++) {
		const struct descriptor *subject =
			i ? &image->manifests.items[i - 1].descriptor : &image->root;

		if (!dossier_open(hearing->arena, image->repository, policy, &subject->blob.digest,
				  &dossiers[i], err))
			return false;
	}
	hearing->root = dossiers;
	hearing->children = children ? dossiers + 1 : dossiers;
	return true;
}

static void check_records(const struct docket *docket)
{
	const struct ruling ruling = docket_ruling(docket, "evidence");

	dossier_check(docket->dossier, &ruling);
}

static void warn_of_misplaced(const struct docket *index, const char *type, enum role role,
			      const char *noun)
{
	const struct ruling ruling = docket_ruling(index, "evidence");

	if (dossier_trusted(ruling.arena, index->dossier, type, role).len)
		ruling_warn(&ruling,
			    "%s on the index passes no platform; attach it with --platform", noun);
}

/* Other tools attest only the index, whose digest covers its children; we attest each one. */
static void check_platform(const struct docket *docket, bool is_own)
{
	if (docket->dossier != docket->hearing->root) {
		check_records(docket);
		if (is_own)
			check_build(docket);
	}
	if (is_own)
		check_sboms(docket);
	check_evaluation(docket);
	check_vulnerabilities(docket);
	check_packages(docket);
}

bool hearing_run(struct hearing *hearing, struct error *err)
{
	const struct ruling ruling = { hearing->arena, hearing->verdict, "evidence" };
	const struct image *image = hearing->image;

	hearing->verdict->digest = image->root.blob.digest;
	if (!check_blobs(hearing, err))
		return false;
	if (!open_dossiers(hearing, err))
		return ruling_absorb(&ruling, err);
	const struct docket root = { hearing, hearing->root };

	if (!hearing->root->exhibits.len && !image->repository->is_remote &&
	    ends_with(image->repository->name, "image"))
		ruling_warn(&ruling,
			    "a build's image/ holds no evidence; name the folder above it");
	if (descriptor_is_index(&image->root)) {
		warn_of_misplaced(&root, PREDICATE_EVALUATION, ROLE_EVALUATOR, "an evaluation");
		warn_of_misplaced(&root, PREDICATE_SCAN, ROLE_SCANNER, "a scan");
	}
	check_records(&root);
	hearing->provenance = check_build(&root);
	bool is_own = is_own_build(&root);

	for (size_t i = 0; i < image->manifests.len; i++)
		check_platform(&(struct docket){ hearing, &hearing->children[i],
						 &image->manifests.items[i] },
			       is_own);
	check_deprecation(hearing);
	return check_channel(hearing, err) &&
	       (!verdict_accepted(hearing->verdict) || check_output_folder(hearing, err));
}

void verify_narrow(struct arena *arena, struct image *image, const char *platform)
{
	struct image narrowed = { image->repository, image->root };

	vec_each (manifest, &image->manifests)
		if (streq(manifest->platform, platform) ||
		    streq(manifest->descriptor.platform, platform))
			vec_push(arena, &narrowed.manifests, *manifest);
	if (narrowed.manifests.len)
		*image = narrowed;
}

bool verify_image(struct arena *arena, const struct verification *verification,
		  const struct image *image, struct verdict *out, struct error *err)
{
	*out = (struct verdict){ 0 };
	if (hearing_run(&(struct hearing){ arena, verification, image, out }, err))
		return true;
	*out = (struct verdict){ 0 }; /* the checks so far must not look like an acceptance */
	return false;
}
