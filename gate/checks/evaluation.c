/* Whether this very image, on this platform, passed its evaluations. */
#include "gate/checks/checks.h"

#include "provenance/evaluation.h"
#include "provenance/slsa.h"
#include "runtime/contract.h"

#include <inttypes.h>

struct signed_evaluation {
	struct evaluation evaluation;
	const struct key *signer;
	const char *problem; /* if it could not be read */
};

struct signed_evaluations {
	VEC_OF(struct signed_evaluation);
};

static struct signed_evaluations read_evaluations(struct arena *arena,
						  const struct attestation_set *set)
{
	struct attestations trusted =
		attestations_trusted(arena, set, PREDICATE_EVALUATION, ROLE_EVALUATOR);
	struct signed_evaluations all = { 0 };

	vec_each (attestation, &trusted) {
		struct signed_evaluation attested = {
			.signer = attestation->signers[ROLE_EVALUATOR]
		};
		AUTO_JSON predicate = record_predicate(attestation->record);
		AUTO(error) err = { 0 };

		if (!evaluation_parse(arena, predicate, &attested.evaluation, &err))
			attested.problem = arena_strdup(arena, err.message);
		vec_push(arena, &all, attested);
	}
	return all;
}

/* A pass on the index does not say which manifest ran, but a failure there may be this one's. */
static void add_failures_of_index(const struct gate_subject *subject,
				  struct signed_evaluations *all)
{
	struct arena *arena = subject->verification->arena;

	if (subject->set == subject->verification->root)
		return;
	struct signed_evaluations of_index = read_evaluations(arena, subject->verification->root);

	vec_each (attested, &of_index) {
		const char *platform = attested->evaluation.platform;

		if (!attested->evaluation.passed &&
		    (!platform || streq(platform, subject->manifest->platform)))
			vec_push(arena, all, *attested);
	}
}

/* The newest decides. One that cannot be read might be the newest, and a tie goes to a failure. */
static bool overrides(const struct signed_evaluation *a, const struct signed_evaluation *b)
{
	const struct evaluation *left = &a->evaluation, *right = &b->evaluation;

	return (COMPARE(!b->problem, !a->problem)
			?: COMPARE(left->date.tv_sec, right->date.tv_sec)
			?: COMPARE(left->date.tv_nsec, right->date.tv_nsec)
			?: COMPARE(right->passed, left->passed)) > 0;
}

static const struct signed_evaluation *deciding(const struct signed_evaluations *all,
						const char *spec)
{
	const struct signed_evaluation *decisive = NULL;

	vec_each (attested, all)
		if (evaluation_is_by(&attested->evaluation, spec) &&
		    (!decisive || overrides(attested, decisive)))
			decisive = attested;
	return decisive;
}

static struct strings harness_names(struct arena *arena, const struct signed_evaluations *all)
{
	struct strings names = { 0 };

	vec_each (attested, all)
		if (attested->evaluation.harness)
			strings_push(arena, &names, attested->evaluation.harness);
	strings_sort_unique(&names);
	return names;
}

static bool is_builders_lock(struct arena *arena, const struct attestation_set *set,
			     const struct digest *lock)
{
	struct attestations builds =
		attestations_trusted(arena, set, PREDICATE_PROVENANCE, ROLE_BUILDER);

	vec_each (build, &builds) {
		const struct build_claims claims = slsa_read(arena, build->record);

		if (digest_eq(&claims.lock, lock))
			return true;
	}
	return !builds.len; /* which the provenance check reports */
}

static const char *limits_problem(struct arena *arena, const struct manifest *manifest,
				  const struct evaluation *evaluation)
{
	AUTO(error) err = { 0 };
	struct contract contract;

	if (!contract_of_image(arena, &manifest->config, &contract, &err))
		return arena_printf(arena, "cannot be compared with the contract: %s", err.message);
	if (!contract.is_declared)
		return "cannot be compared with the contract: the image declares none";
	if (!evaluation->has_limits)
		return "does not state its limits; attest it with --limits";
	struct strings differences =
		limits_differences(arena, &evaluation->limits, &contract.limits);

	return differences.len ? arena_printf(arena, "did not run under the contract's limits: %s",
					      strings_join(arena, &differences, "; "))
			       : NULL;
}

static const char *outcome(struct arena *arena, const struct evaluation *evaluation)
{
	const struct junit *tests = &evaluation->tests;
	const char *counts = arena_printf(arena, " %" PRIu64 " of %" PRIu64 " tests",
					  evaluation->passed ? tests->passed : tests->failed,
					  tests->passed + tests->failed);

	return arena_printf(arena, "%s%s on %s", evaluation->passed ? "passed" : "failed",
			    tests->is_junit && (evaluation->passed || tests->failed) ? counts : "",
			    time_format(evaluation->date.tv_sec).text);
}

/* The rest of a sentence that starts with the harness, or NULL if the evaluation stands. */
static const char *find_problem(const struct gate_subject *subject,
				const struct signed_evaluation *attested)
{
	const struct evaluation_rules *rules = &subject->set->policy->evaluation;
	const struct evaluation *evaluation = &attested->evaluation;
	struct arena *arena = subject->verification->arena;

	if (attested->problem)
		return arena_printf(arena, "is unreadable: %s", attested->problem);
	if (!evaluation->passed)
		return outcome(arena, evaluation);
	if (evaluation->platform && !streq(evaluation->platform, subject->manifest->platform))
		return arena_printf(arena, "ran on %s, not %s", evaluation->platform,
				    subject->manifest->platform);
	if (digest_is_set(&evaluation->lock) &&
	    !is_builders_lock(arena, subject->set, &evaluation->lock))
		return "names another lock than the provenance does";
	const char *date_problem =
		subject_date_problem(subject, evaluation->date.tv_sec, rules->max_age);

	if (date_problem || !rules->contract_limits)
		return date_problem;
	return limits_problem(arena, subject->manifest, evaluation);
}

static void check_harness(const struct gate_subject *subject, const struct check_results *results,
			  const struct signed_evaluations *all, const char *spec)
{
	const struct signed_evaluation *attested = deciding(all, spec);
	struct arena *arena = results->arena;

	if (!attested) {
		struct strings others = { 0 };

		vec_each (other, all)
			strings_pushf(arena, &others, "%s@%s", other->evaluation.harness ?: "?",
				      other->evaluation.version ?: "?");
		strings_sort_unique(&others);
		check_fail(results, "there is no trusted evaluation by %s, only by %s", spec,
			   strings_join(arena, &others, ", "));
		return;
	}
	const struct evaluation *evaluation = &attested->evaluation;
	const char *problem = find_problem(subject, attested);

	if (problem)
		check_fail(results, "%s@%s %s", evaluation->harness, evaluation->version ?: "?",
			   problem)
			->items = evaluation->tests.failed_names;
	else
		check_pass(results, "%s@%s %s, signed by %s", evaluation->harness,
			   evaluation->version, outcome(arena, evaluation), attested->signer->name);
}

static void warn_of_failures(const struct check_results *results,
			     const struct signed_evaluations *all)
{
	struct strings names = harness_names(results->arena, all);

	vec_each (name, &names) {
		const struct signed_evaluation *attested = deciding(all, *name);

		if (attested->problem)
			check_warn(results, "no evaluation is required, but %s is unreadable: %s",
				   *name, attested->problem);
		else if (!attested->evaluation.passed)
			check_warn(results, "no evaluation is required, but %s %s", *name,
				   outcome(results->arena, &attested->evaluation));
	}
}

/* One that names no harness could be the failure of any. Another tool's pass harms no list. */
static void check_nameless(const struct check_results *results,
			   const struct evaluation_rules *rules,
			   const struct signed_evaluations *all)
{
	vec_each (attested, all) {
		if (attested->evaluation.harness)
			continue;
		if (rules->required && !(attested->evaluation.passed && rules->harnesses.len))
			check_fail(results, "an evaluation is unreadable: %s", attested->problem);
		else
			check_warn(results, "an evaluation is passed over: %s", attested->problem);
	}
}

void check_evaluation(const struct gate_subject *subject)
{
	const struct evaluation_rules *rules = &subject->set->policy->evaluation;
	const struct check_results results = subject_results(subject, "evaluation");
	struct signed_evaluations all = read_evaluations(results.arena, subject->set);

	add_failures_of_index(subject, &all);
	check_nameless(&results, rules, &all);
	if (!rules->required) {
		warn_of_failures(&results, &all);
		return;
	}
	if (!subject_demand(subject, &results, PREDICATE_EVALUATION, ROLE_EVALUATOR, "evaluation")
		     .len)
		return;
	/* A policy that names no harness requires each one that has reported to have passed. */
	struct strings specs =
		rules->harnesses.len ? rules->harnesses : harness_names(results.arena, &all);

	vec_each (spec, &specs)
		check_harness(subject, &results, &all, *spec);
}
