/* Whether this very image, on this platform, passed its evaluations. */
#include "gate/checks/checks.h"

#include "provenance/evaluation.h"
#include "provenance/slsa.h"
#include "runtime/contract.h"

#include <inttypes.h>

struct testimony {
	struct evaluation evaluation;
	const struct key *signer;
	const char *problem; /* if it could not be read */
};

struct testimonies {
	VEC_OF(struct testimony);
};

static struct testimonies hear(struct arena *arena, const struct dossier *dossier)
{
	struct exhibits trusted =
		dossier_trusted(arena, dossier, PREDICATE_EVALUATION, ROLE_EVALUATOR);
	struct testimonies all = { 0 };

	vec_each (exhibit, &trusted) {
		struct testimony testimony = { .signer = exhibit->signers[ROLE_EVALUATOR] };
		AUTO_JSON predicate = record_predicate(exhibit->record);
		AUTO(error) err = { 0 };

		if (!evaluation_parse(arena, predicate, &testimony.evaluation, &err))
			testimony.problem = arena_strdup(arena, err.message);
		vec_push(arena, &all, testimony);
	}
	return all;
}

/* A pass on the index does not say which manifest ran, but a failure there may be this one's. */
static void add_failures_of_index(const struct docket *docket, struct testimonies *all)
{
	struct arena *arena = docket->hearing->arena;

	if (docket->dossier == docket->hearing->root)
		return;
	struct testimonies of_index = hear(arena, docket->hearing->root);

	vec_each (testimony, &of_index) {
		const char *platform = testimony->evaluation.platform;

		if (!testimony->evaluation.passed &&
		    (!platform || streq(platform, docket->manifest->platform)))
			vec_push(arena, all, *testimony);
	}
}

/* The newest decides. One that cannot be read might be the newest, and a tie goes to a failure. */
static bool overrides(const struct testimony *a, const struct testimony *b)
{
	const struct evaluation *left = &a->evaluation, *right = &b->evaluation;

	return (COMPARE(!b->problem, !a->problem)
			?: COMPARE(left->date.tv_sec, right->date.tv_sec)
			?: COMPARE(left->date.tv_nsec, right->date.tv_nsec)
			?: COMPARE(right->passed, left->passed)) > 0;
}

static const struct testimony *deciding(const struct testimonies *all, const char *spec)
{
	const struct testimony *decisive = NULL;

	vec_each (testimony, all)
		if (evaluation_is_by(&testimony->evaluation, spec) &&
		    (!decisive || overrides(testimony, decisive)))
			decisive = testimony;
	return decisive;
}

static struct strings harness_names(struct arena *arena, const struct testimonies *all)
{
	struct strings names = { 0 };

	vec_each (testimony, all)
		if (testimony->evaluation.harness)
			strings_push(arena, &names, testimony->evaluation.harness);
	strings_sort_unique(&names);
	return names;
}

static bool is_builders_lock(struct arena *arena, const struct dossier *dossier,
			     const struct digest *lock)
{
	struct exhibits builds =
		dossier_trusted(arena, dossier, PREDICATE_PROVENANCE, ROLE_BUILDER);

	vec_each (build, &builds) {
		const struct build_claims claims = slsa_read(arena, build->record);

		if (digest_eq(&claims.lock, lock))
			return true;
	}
	return !builds.len; /* which the provenance check rules on */
}

static const char *limits_problem(struct arena *arena, const struct manifest *manifest,
				  const struct evaluation *evaluation)
{
	AUTO(error) err = { 0 };
	struct contract contract;

	if (!contract_of_image(arena, &manifest->config, &contract, &err))
		return arena_printf(arena, "cannot be held against the contract: %s", err.message);
	if (!contract.is_declared)
		return "cannot be held against the contract: the image declares none";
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
static const char *find_problem(const struct docket *docket, const struct testimony *testimony)
{
	const struct evaluation_rules *rules = &docket->dossier->policy->evaluation;
	const struct evaluation *evaluation = &testimony->evaluation;
	struct arena *arena = docket->hearing->arena;

	if (testimony->problem)
		return arena_printf(arena, "is unreadable: %s", testimony->problem);
	if (!evaluation->passed)
		return outcome(arena, evaluation);
	if (evaluation->platform && !streq(evaluation->platform, docket->manifest->platform))
		return arena_printf(arena, "ran on %s, not %s", evaluation->platform,
				    docket->manifest->platform);
	if (digest_is_set(&evaluation->lock) &&
	    !is_builders_lock(arena, docket->dossier, &evaluation->lock))
		return "names another lock than the provenance does";
	const char *date_problem =
		docket_date_problem(docket, evaluation->date.tv_sec, rules->max_age);

	if (date_problem || !rules->contract_limits)
		return date_problem;
	return limits_problem(arena, docket->manifest, evaluation);
}

static void check_harness(const struct docket *docket, const struct ruling *ruling,
			  const struct testimonies *all, const char *spec)
{
	const struct testimony *testimony = deciding(all, spec);
	struct arena *arena = ruling->arena;

	if (!testimony) {
		struct strings others = { 0 };

		vec_each (other, all)
			strings_pushf(arena, &others, "%s@%s", other->evaluation.harness ?: "?",
				      other->evaluation.version ?: "?");
		strings_sort_unique(&others);
		ruling_fail(ruling, "there is no trusted evaluation by %s, only by %s", spec,
			    strings_join(arena, &others, ", "));
		return;
	}
	const struct evaluation *evaluation = &testimony->evaluation;
	const char *problem = find_problem(docket, testimony);

	if (problem)
		ruling_fail(ruling, "%s@%s %s", evaluation->harness, evaluation->version ?: "?",
			    problem)
			->items = evaluation->tests.failed_names;
	else
		ruling_pass(ruling, "%s@%s %s, signed by %s", evaluation->harness,
			    evaluation->version, outcome(arena, evaluation),
			    testimony->signer->name);
}

static void warn_of_failures(const struct ruling *ruling, const struct testimonies *all)
{
	struct strings names = harness_names(ruling->arena, all);

	vec_each (name, &names) {
		const struct testimony *testimony = deciding(all, *name);

		if (testimony->problem)
			ruling_warn(ruling, "no evaluation is required, but %s is unreadable: %s",
				    *name, testimony->problem);
		else if (!testimony->evaluation.passed)
			ruling_warn(ruling, "no evaluation is required, but %s %s", *name,
				    outcome(ruling->arena, &testimony->evaluation));
	}
}

/* One that names no harness could be the failure of any. Another tool's pass harms no list. */
static void check_nameless(const struct ruling *ruling, const struct evaluation_rules *rules,
			   const struct testimonies *all)
{
	vec_each (testimony, all) {
		if (testimony->evaluation.harness)
			continue;
		if (rules->required && !(testimony->evaluation.passed && rules->harnesses.len))
			ruling_fail(ruling, "an evaluation is unreadable: %s", testimony->problem);
		else
			ruling_warn(ruling, "an evaluation is passed over: %s", testimony->problem);
	}
}

void check_evaluation(const struct docket *docket)
{
	const struct evaluation_rules *rules = &docket->dossier->policy->evaluation;
	const struct ruling ruling = docket_ruling(docket, "evaluation");
	struct testimonies all = hear(ruling.arena, docket->dossier);

	add_failures_of_index(docket, &all);
	check_nameless(&ruling, rules, &all);
	if (!rules->required) {
		warn_of_failures(&ruling, &all);
		return;
	}
	if (!docket_demand(docket, &ruling, PREDICATE_EVALUATION, ROLE_EVALUATOR, "evaluation").len)
		return;
	/* A policy that names no harness requires each one that has reported to have passed. */
	struct strings specs =
		rules->harnesses.len ? rules->harnesses : harness_names(ruling.arena, &all);

	vec_each (spec, &specs)
		check_harness(docket, &ruling, &all, *spec);
}
