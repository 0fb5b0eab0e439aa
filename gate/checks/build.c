/* Who built the image, and from what: its signature, provenance and SBOMs. */
#include "gate/checks/checks.h"

#include "gate/checks/repositories.h"
#include "gate/checks/source.h"

static void expect_text(struct arena *arena, const char *what, const char *wanted,
			const char *found, struct strings *problems)
{
	if (wanted && !streq(wanted, found))
		strings_pushf(arena, problems, "its %s is %s, not %s", what, found ?: "not stated",
			      wanted);
}

static struct strings find_problems(struct arena *arena, const struct provenance_rules *rules,
				    const struct build_claims *claims, const struct signer *signer)
{
	struct strings problems = { 0 };

	if (!claims->build_type || !claims->builder_id)
		strings_push(arena, &problems, "it names no build type or no builder");
	expect_text(arena, "image name", rules->image, claims->image_name, &problems);
	expect_text(arena, "builder", rules->builder_id, claims->builder_id, &problems);
	source_find_problems(arena, rules, claims, &signer->certificate, &problems);
	if (rules->clean && !claims->is_clean)
		strings_push(arena, &problems, "it was not built from a clean git checkout");
	if (!rules->allow_chroot && streq(claims->isolation, "chroot"))
		strings_push(arena, &problems,
			     "it was built in a chroot, and the policy does not set allow_chroot");
	if (!rules->allow_chroot && !claims->isolation && streq(claims->build_type, BUILD_TYPE))
		strings_push(arena, &problems, "it does not say how the build was isolated");
	if (!rules->allow_adopted_mirrors && !claims->used_approved_mirrors)
		strings_push(arena, &problems,
			     "it was not built from an operator's list of approved mirrors, and "
			     "allow_adopted_mirrors is false");
	if (!rules->allow_git_leftovers)
		repositories_find_problems(arena, claims, &problems);
	if (!rules->allow_registry_cache && !claims->did_own_work)
		strings_push(arena, &problems,
			     "it does not say that it was built without a cache in a registry, and "
			     "allow_registry_cache is false");
	return problems;
}

static const char *describe_source(struct arena *arena, const struct build_claims *claims)
{
	if (!claims->repository && !claims->commit)
		return "";
	const char *ref =
		claims->refs.len ? arena_printf(arena, " (%s)", claims->refs.items[0]) : "";

	return arena_printf(arena, " from %s%s%.12s%s%s", claims->repository ?: "commit",
			    claims->commit ? " " : "", claims->commit ?: "", ref,
			    claims->commit && !claims->is_clean ? " with local changes" : "");
}

/* The version of SLSA that the image's builder used; ours, if there is no telling. */
static const char *provenance_type(const struct gate_subject *subject)
{
	struct arena *arena = subject->verification->arena;
	const struct attestation_set *set = subject->set;

	if (attestations_trusted(arena, set, PREDICATE_PROVENANCE, ROLE_BUILDER).len)
		return PREDICATE_PROVENANCE;
	if (attestations_trusted(arena, set, PREDICATE_OLD_PROVENANCE, ROLE_BUILDER).len)
		return PREDICATE_OLD_PROVENANCE;
	if (evidence_find(&set->records, PREDICATE_PROVENANCE) ||
	    !evidence_find(&set->records, PREDICATE_OLD_PROVENANCE))
		return PREDICATE_PROVENANCE;
	return PREDICATE_OLD_PROVENANCE;
}

/* The certificates of people and service accounts say nothing of a repository. */
static void warn_if_uncertified(const struct check_results *results,
				const struct provenance_rules *rules, const struct signer *signer)
{
	if ((rules->source || rules->ref) && signer->certificate.subject &&
	    !signer->certificate.repository)
		check_warn(results,
			   "the certificate of %s names no repository, so only the builder vouches "
			   "for the source",
			   signer->name);
}

/* One digest may have been built many times. Any build that meets the policy vouches for it. */
static const struct record *check_provenance(const struct gate_subject *subject)
{
	const struct check_results results = subject_results(subject, "provenance");
	struct attestations trusted = subject_require(subject, &results, provenance_type(subject),
						      ROLE_BUILDER, "provenance");
	struct arena *arena = results.arena;
	const struct provenance_rules *rules = &subject->set->policy->provenance;
	struct strings fewest = { 0 };

	vec_each (attestation, &trusted) {
		const struct build_claims claims = slsa_read(arena, attestation->record);
		const struct signer *signer = attestation->signers[ROLE_BUILDER];
		struct strings problems = find_problems(arena, rules, &claims, signer);

		if (!problems.len) {
			check_pass(&results, "%s was built by %s%s", claims.image_name ?: "it",
				   claims.builder_id, describe_source(arena, &claims));
			warn_if_uncertified(&results, rules, signer);
			return attestation->record;
		}
		if (!fewest.len || problems.len < fewest.len)
			fewest = problems;
	}
	if (fewest.len)
		check_fail(&results, "%s", strings_join(arena, &fewest, "; "));
	return NULL;
}

/* Our signature says so too, or withholding the provenance would lift the rules for it. */
bool is_own_build(const struct gate_subject *subject)
{
	struct arena *arena = subject->verification->arena;
	struct attestations builds =
		attestations_trusted(arena, subject->set, PREDICATE_PROVENANCE, ROLE_BUILDER);
	struct attestations signatures =
		attestations_trusted(arena, subject->set, PREDICATE_SIGNATURE, ROLE_BUILDER);

	vec_each (signature, &signatures) {
		AUTO_JSON predicate = record_predicate(signature->record);

		if (streq(json_text(predicate, "buildType"), BUILD_TYPE))
			return true;
	}
	vec_each (build, &builds)
		if (streq(slsa_read(arena, build->record).build_type, BUILD_TYPE))
			return true;
	return false;
}

/* Most tools copy an image without its referrers, and say nothing about it. */
static void suggest_restoring(const struct gate_subject *subject, struct check *check)
{
	const struct repository *repository = subject->verification->image->repository;
	const struct records *records = &subject->set->records;

	if (!repository->is_remote || evidence_find(records, PREDICATE_SIGNATURE) ||
	    evidence_find(records, provenance_type(subject)))
		return;
	strings_pushf(subject->verification->arena, &check->items,
		      "if a tool such as `crane copy` left the evidence behind, `imgbuild push "
		      "ORIGINAL %s@%s` restores it",
		      repository->name,
		      digest_name(&subject->verification->image->root.blob.digest).text);
}

/* With other tools' images, signed provenance says all that a signature would. */
static void check_signature(const struct gate_subject *subject)
{
	const struct check_results results = subject_results(subject, "signature");
	struct attestations trusted = { 0 };

	if (!is_own_build(subject))
		trusted = attestations_trusted(results.arena, subject->set,
					       provenance_type(subject), ROLE_BUILDER);
	if (!trusted.len)
		trusted = attestations_trusted(results.arena, subject->set, PREDICATE_SIGNATURE,
					       ROLE_BUILDER);
	if (trusted.len) {
		signer_report(&results, trusted.items->signers[ROLE_BUILDER]);
		return;
	}
	const char *reason = attestations_explain_absence(
		results.arena, subject->set, PREDICATE_SIGNATURE, ROLE_BUILDER, "image signature");

	suggest_restoring(subject, check_fail(&results, "%s", reason));
}

const struct record *check_build(const struct gate_subject *subject)
{
	check_signature(subject);
	if (!subject->set->policy->provenance.required && !is_own_build(subject))
		return NULL;
	return check_provenance(subject);
}

void check_sboms(const struct gate_subject *subject)
{
	const struct check_results results = subject_results(subject, "sbom");
	size_t spdx =
		subject_require(subject, &results, PREDICATE_SPDX, ROLE_BUILDER, "SPDX SBOM").len;
	size_t cyclonedx = subject_require(subject, &results, PREDICATE_CYCLONEDX, ROLE_BUILDER,
					   "CycloneDX SBOM")
				   .len;

	if (spdx && cyclonedx)
		check_pass(&results, "the builder signed both, SPDX and CycloneDX");
}
