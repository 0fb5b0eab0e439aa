#include "gate/verify.h"

#include "base/text/units.h"
#include "gate/checks/checks.h"
#include "sbom/advisories/scan_result.h"

static bool open_attestation_sets(struct verification *verification, struct error *err)
{
	const struct image *image = verification->image;
	const struct policy *policy = verification->options->policy;
	size_t children = descriptor_is_index(&image->root) ? image->manifests.len : 0;
	struct attestation_set *sets =
		arena_array(verification->arena, struct attestation_set, 1 + children);

	for (size_t i = 0; i <= children; i++) {
		const struct descriptor *subject =
			i ? &image->manifests.items[i - 1].descriptor : &image->root;

		if (!attestations_open(verification->arena, image->repository, policy,
				       &subject->blob.digest, &sets[i], err))
			return false;
	}
	verification->root = sets;
	verification->children = children ? sets + 1 : sets;
	return true;
}

static void check_records(const struct gate_subject *subject)
{
	const struct check_results results = subject_results(subject, "evidence");

	attestations_check(subject->set, &results);
}

static void warn_of_misplaced(const struct gate_subject *index, const char *type, enum role role,
			      const char *noun)
{
	const struct check_results results = subject_results(index, "evidence");

	if (attestations_trusted(results.arena, index->set, type, role).len)
		check_warn(&results,
			   "%s on the index passes no platform; attach it with --platform", noun);
}

/* Other tools attest only the index, whose digest covers its children; we attest each one. */
static void check_platform(const struct gate_subject *subject, bool is_own)
{
	if (subject->set != subject->verification->root) {
		check_records(subject);
		if (is_own)
			check_build(subject);
	}
	if (is_own)
		check_sboms(subject);
	check_evaluation(subject);
	check_vulnerabilities(subject);
	check_packages(subject);
}

bool verification_run(struct verification *verification, struct error *err)
{
	const struct check_results results = { verification->arena, verification->verdict,
					       "evidence" };
	const struct image *image = verification->image;

	verification->verdict->digest = image->root.blob.digest;
	if (!check_blobs(verification, err))
		return false;
	if (!open_attestation_sets(verification, err))
		return check_absorb(&results, err);
	const struct gate_subject root = { verification, verification->root };

	if (!verification->root->attestations.len && !image->repository->is_remote &&
	    ends_with(image->repository->name, "image"))
		check_warn(&results,
			   "a build's image/ holds no evidence; name the folder above it");
	if (descriptor_is_index(&image->root)) {
		warn_of_misplaced(&root, PREDICATE_EVALUATION, ROLE_EVALUATOR, "an evaluation");
		warn_of_misplaced(&root, PREDICATE_SCAN, ROLE_SCANNER, "a scan");
	}
	check_records(&root);
	verification->provenance = check_build(&root);
	bool is_own = is_own_build(&root);

	for (size_t i = 0; i < image->manifests.len; i++)
		check_platform(&(struct gate_subject){ verification, &verification->children[i],
						       &image->manifests.items[i] },
			       is_own);
	check_deprecation(verification);
	return check_channel(verification, err) &&
	       (!verdict_accepted(verification->verdict) || check_output_folder(verification, err));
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

bool verify_image(struct arena *arena, const struct verify_options *options,
		  const struct image *image, struct verdict *out, struct error *err)
{
	*out = (struct verdict){ 0 };
	if (verification_run(&(struct verification){ arena, options, image, out }, err))
		return true;
	*out = (struct verdict){ 0 }; /* the checks so far must not look like an acceptance */
	return false;
}
