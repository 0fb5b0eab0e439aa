#include "gate/verify.h"

#include "gate/checks/checks.h"
#include "sbom/advisories/scan_result.h"

/* One for the root, then one for each manifest if that is an index. */
static size_t count_sets(const struct image *image)
{
	return descriptor_is_index(&image->root) ? 1 + image->manifests.len : 1;
}

static bool open_sets(const struct verification *verification, struct repository *repository,
		      struct attestation_set **out, struct error *err)
{
	const struct image *image = verification->image;

	*out = arena_array(verification->arena, struct attestation_set, count_sets(image));
	for (size_t i = 0; i < count_sets(image); i++) {
		const struct descriptor *subject =
			i ? &image->manifests.items[i - 1].descriptor : &image->root;

		if (!attestations_open(verification->arena, repository,
				       verification->options->policy, &subject->blob.digest,
				       &(*out)[i], err))
			return false;
	}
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

static void check_evidence(struct verification *verification, const struct attestation_set *sets)
{
	const struct image *image = verification->image;

	verification->root = sets;
	verification->children = descriptor_is_index(&image->root) ? sets + 1 : sets;
	const struct gate_subject root = { .verification = verification,
					   .set = verification->root };

	if (descriptor_is_index(&image->root)) {
		warn_of_misplaced(&root, PREDICATE_EVALUATION, ROLE_EVALUATOR, "an evaluation");
		warn_of_misplaced(&root, PREDICATE_SCAN, ROLE_SCANNER, "a scan");
	}
	check_records(&root);
	verification->provenance = check_build(&root);
	bool is_own = is_own_build(&root);

	for (size_t i = 0; i < image->manifests.len; i++)
		check_platform(&(struct gate_subject){ .verification = verification,
						       .set = &verification->children[i],
						       .manifest = &image->manifests.items[i] },
			       is_own);
	check_deprecation(verification);
}

bool verification_run(struct verification *verification, struct error *err)
{
	const struct check_results results = verification_results(verification, "evidence");
	const struct image *image = verification->image;
	struct attestation_set *sets;

	verification->verdict->digest = image->root.blob.digest;
	if (!check_blobs(verification, err))
		return false;
	if (!open_sets(verification, image->repository, &sets, err) ||
	    !evidence_list_in_index(verification->arena, image->repository, &image->root,
				    &sets->records, err))
		return check_absorb(&results, err);
	if (!sets->attestations.len && !image->repository->is_remote &&
	    ends_with(image->repository->name, "image"))
		check_warn(&results,
			   "a build's image/ holds no evidence; name the folder above it");
	check_evidence(verification, sets);
	if (!check_regression(verification, err))
		return false;
	return check_channel(verification, err) &&
	       (!verdict_accepted(verification->verdict) || check_output_folder(verification, err));
}

bool verification_consult(const struct verification *verification, struct repository *other,
			  struct verdict *out, struct error *err)
{
	struct verification joint = *verification;
	struct attestation_set *sets;

	*out = (struct verdict){ 0 };
	joint.verdict = out;
	const struct check_results results = verification_results(&joint, "evidence");

	if (!open_sets(verification, other, &sets, err))
		return check_absorb(&results, err);
	/* The sets of the first run lie in one array, as these do. */
	for (size_t i = 0; i < count_sets(joint.image); i++)
		attestations_merge(joint.arena, &sets[i], &verification->root[i]);
	check_evidence(&joint, sets);
	return true;
}

void verify_narrow(struct arena *arena, struct image *image, const char *platform)
{
	struct image narrowed = { .repository = image->repository, .root = image->root };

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
	struct verification verification = {
		.arena = arena, .options = options, .image = image, .verdict = out
	};

	*out = (struct verdict){ 0 };
	if (verification_run(&verification, err))
		return true;
	*out = (struct verdict){ 0 }; /* the checks so far must not look like an acceptance */
	return false;
}
