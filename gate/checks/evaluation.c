/* Whether this very image, on this platform, passed its evaluations. */
#include "gate/checks/checks.h"

#include "base/memory/map.h"
#include "base/text/units.h"
#include "gate/evaluations.h"
#include "provenance/slsa.h"
#include "runtime/contract.h"

#include <inttypes.h>

#define MOST_WARNINGS 20 /* anyone can attach failures under a key of their own */

/* A pass on the index does not say which manifest ran, but a failure there may be this one's. */
static void add_failures_of_index(const struct gate_subject *subject,
				  struct signed_evaluations *all)
{
	struct arena *arena = subject->verification->arena;

	if (subject->set == subject->verification->root)
		return;
	struct signed_evaluations of_index = evaluations_read(arena, subject->verification->root);

	vec_each (attested, &of_index) {
		const char *platform = attested->evaluation.platform;

		if (!attested->evaluation.passed &&
		    (!platform || streq(platform, subject->manifest->platform)))
			vec_push(arena, all, *attested);
	}
}

static const struct signed_evaluation *decide(const struct signed_evaluations *all,
					      const char *spec)
{
	const struct signed_evaluation *decisive = NULL;

	vec_each (attested, all)
		if (evaluation_is_by(&attested->evaluation, spec) &&
		    (!decisive || signed_evaluation_compare(attested, decisive) > 0))
			decisive = attested;
	vec_each (attested, all)
		if (evaluation_is_by(&attested->evaluation, spec))
			attested->decided_by = decisive;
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

enum lock_match {
	LOCK_SAME,
	LOCK_EARLIER, /* the image was built again since, from a lock with other text */
	LOCK_OTHER,
};

static enum lock_match match_lock(struct arena *arena, const struct attestation_set *set,
				  const struct evaluation *evaluation)
{
	struct attestations builds =
		attestations_trusted(arena, set, PREDICATE_PROVENANCE, ROLE_BUILDER);
	enum lock_match match = LOCK_OTHER;

	/* The provenance check reports a lack of builds. */
	if (!digest_is_set(&evaluation->lock) || !builds.len)
		return LOCK_SAME;
	vec_each (build, &builds) {
		const struct build_claims claims = slsa_read(arena, build->record);

		if (digest_eq(&claims.lock, &evaluation->lock))
			return LOCK_SAME;
		if (evaluation->date.tv_sec < claims.finished)
			match = LOCK_EARLIER;
	}
	return match;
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
	return arena_printf(arena, "%s on %s", evaluation_outcome(arena, evaluation),
			    time_format(evaluation->date.tv_sec).text);
}

static const char *harness_title(struct arena *arena, const struct evaluation *evaluation)
{
	return arena_printf(arena, "%.200s@%.100s", evaluation->harness ?: "?",
			    evaluation->version ?: "?");
}

static const char *requirement_problem(struct arena *arena, const struct requirement *requirement,
				       const struct evaluation *evaluation)
{
	const struct score *score = &evaluation->score;
	uint64_t ran =
		score->is_set ? score->tests : evaluation->tests.passed + evaluation->tests.failed;

	if (requirement->limits_score && !score->is_set)
		return "has no score to hold against min_score; attest it with --score";
	if (requirement->limits_score && score->value < requirement->min_score - SCORE_TOLERANCE)
		return arena_printf(arena, "scored %.9g, and min_score is %.9g", score->value,
				    requirement->min_score);
	if (ran >= requirement->min_tests)
		return NULL;
	return arena_printf(arena, "%s, and min_tests is %" PRIu64,
			    ran ? arena_printf(arena, "ran %s", count_of(arena, ran, "test"))
				: "does not say how many tests ran",
			    requirement->min_tests);
}

/* Of all that its harness falls under, or a pass of another version could stand in. */
static const char *requirements_problem(struct arena *arena, const struct evaluation_rules *rules,
					const struct evaluation *evaluation)
{
	const char *problem = NULL;

	vec_each (requirement, &rules->requirements)
		if (!problem && evaluation_is_by(evaluation, requirement->harness))
			problem = requirement_problem(arena, requirement, evaluation);
	return problem;
}

static bool is_score_limited(const struct evaluation_rules *rules,
			     const struct evaluation *evaluation)
{
	vec_each (requirement, &rules->requirements)
		if (evaluation_is_by(evaluation, requirement->harness) &&
		    (requirement->limits_score || requirement->limits_regression))
			return true;
	return false;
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
	if (match_lock(arena, subject->set, evaluation) == LOCK_OTHER)
		return "names another lock than the provenance does";
	const char *problem =
		requirements_problem(arena, rules, evaluation)
			?: subject_date_problem(subject, evaluation->date.tv_sec, rules->max_age);

	if (problem || !rules->contract_limits)
		return problem;
	return limits_problem(arena, subject->manifest, evaluation);
}

static void list_attempts(struct arena *arena, const struct signed_evaluations *attempts,
			  struct check *check)
{
	for (size_t i = 0; attempts->len > 1 && i < attempts->len; i++) {
		const struct signed_evaluation *attempt = &attempts->items[i];

		strings_pushf(arena, &check->items, "attempt %zu: %s %s, signed by %s", i + 1,
			      harness_title(arena, &attempt->evaluation),
			      attempt->problem ? "is unreadable"
					       : outcome(arena, &attempt->evaluation),
			      attempt->signer->name);
	}
}

/* An evaluator approves if its own newest evaluation would pass. */
static struct strings find_approvers(const struct gate_subject *subject,
				     const struct signed_evaluations *attempts)
{
	struct arena *arena = subject->verification->arena;
	struct strings names = { 0 };
	struct map seen = { 0 };

	for (size_t i = attempts->len; i-- > 0;) {
		const struct signed_evaluation *attempt = &attempts->items[i];

		if (map_add(arena, &seen,
			    arena_strdup(arena, digest_hex(&attempt->signer->id).text)) &&
		    !find_problem(subject, attempt))
			strings_push(arena, &names, attempt->signer->name);
	}
	return names;
}

/* Adds the check for a harness whose newest evaluation, @attested, stands. */
static struct check *check_attempts(const struct gate_subject *subject,
				    const struct check_results *results,
				    const struct signed_evaluation *attested,
				    const struct signed_evaluations *attempts)
{
	const struct evaluation_rules *rules = &subject->set->policy->evaluation;
	struct arena *arena = results->arena;
	const char *title = harness_title(arena, &attested->evaluation),
		   *signers = attested->signer->name;
	size_t runs = evaluations_count_runs(attempts);

	if (rules->max_attempts && runs > rules->max_attempts)
		return check_fail(results, "%s was run %zu times, and max_attempts is %" PRIu64,
				  title, runs, rules->max_attempts);
	if (rules->approvals > 1) {
		const struct strings approvers = find_approvers(subject, attempts);

		signers = strings_join(arena, &approvers, " and ");
		if (approvers.len < rules->approvals)
			return check_fail(results,
					  "%s needs %" PRIu64 " approvals, and has only that of %s",
					  title, rules->approvals, signers);
	}
	return check_pass(results, "%s %s, signed by %s", title,
			  outcome(arena, &attested->evaluation), signers);
}

static void check_harness(const struct gate_subject *subject, const struct check_results *results,
			  const struct signed_evaluations *all, const char *spec)
{
	const struct signed_evaluation *attested = decide(all, spec);
	struct arena *arena = results->arena;

	if (!attested) {
		struct strings others = { 0 };

		vec_each (other, all)
			strings_push(arena, &others, harness_title(arena, &other->evaluation));
		strings_sort_unique(&others);
		check_fail(results, "there is no trusted evaluation by %s, only by %s", spec,
			   strings_join(arena, &others, ", "));
		return;
	}
	const struct evaluation *evaluation = &attested->evaluation;
	const char *problem = find_problem(subject, attested);
	const char *title = harness_title(arena, evaluation);
	const struct signed_evaluations attempts = evaluations_by(arena, all, spec);
	struct check *check = problem ? check_fail(results, "%s %s", title, problem)
				      : check_attempts(subject, results, attested, &attempts);

	list_attempts(arena, &attempts, check);
	strings_extend(arena, &check->items, &evaluation->tests.failed_names);
	if (!check->passed)
		return;
	if (evaluation->score.is_set &&
	    !is_score_limited(&subject->set->policy->evaluation, evaluation))
		check_warn(results,
			   "%s has a score, but the policy sets no min_score for it, so any would "
			   "pass",
			   title);
	if (match_lock(arena, subject->set, evaluation) == LOCK_EARLIER)
		check_warn(results,
			   "%s ran on an earlier build of the same digest, from another lock",
			   title);
}

static void warn_of_failures(const struct check_results *results,
			     const struct signed_evaluations *all)
{
	struct strings names = harness_names(results->arena, all);

	vec_each (name, &names) {
		const struct signed_evaluation *attested = decide(all, *name);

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

static const char *failure_text(struct arena *arena, const struct signed_evaluation *attested)
{
	return arena_printf(arena, "%s %s", harness_title(arena, &attested->evaluation),
			    attested->problem ? "has an attestation that is unreadable and no pass"
					      : outcome(arena, &attested->evaluation));
}

static void list_outranked(struct arena *arena, const struct signed_evaluations *all,
			   struct strings *lines)
{
	vec_each (attested, all) {
		const struct signed_evaluation *decisive = attested->decided_by;

		if (attested->evaluation.passed || !attested->evaluation.harness)
			continue;
		if (!decisive)
			strings_pushf(arena, lines, "%s, but the policy does not ask for that one",
				      failure_text(arena, attested));
		else if (decisive->evaluation.passed && !decisive->problem)
			strings_pushf(arena, lines, "%s, but a later pass overrides that",
				      failure_text(arena, attested));
	}
}

static void list_untrusted(struct arena *arena, const struct attestation_set *set,
			   struct strings *lines)
{
	struct strings unread = attestations_other_versions(arena, set, PREDICATE_EVALUATION);

	vec_each (what, &unread)
		strings_pushf(arena, lines, "%s is present but not understood", *what);
	vec_each (attestation, &set->attestations) {
		const struct record *record = attestation->record;

		if (!record_has_type(record, PREDICATE_EVALUATION) ||
		    (record->subjects.len && !record_is_about(record, &set->subject)))
			continue;
		const char *reason = attestation_explain(arena, set, attestation, ROLE_EVALUATOR);

		if (!reason)
			continue;
		const struct signed_evaluation attested =
			signed_evaluation_read(arena, attestation);

		if (!attested.evaluation.passed)
			strings_pushf(arena, lines, "%s, but that attestation %s",
				      failure_text(arena, &attested), reason);
	}
}

/* A failure that decides nothing is still something that whoever releases should know of. */
static void warn_of_uncounted(const struct gate_subject *subject,
			      const struct check_results *results,
			      const struct signed_evaluations *all)
{
	struct arena *arena = results->arena;
	const char *scope = results->scope ? arena_printf(arena, "%s: ", results->scope) : "";
	struct strings lines = { 0 };

	list_outranked(arena, all, &lines);
	list_untrusted(arena, subject->set, &lines);
	if (subject->set != subject->verification->root)
		list_untrusted(arena, subject->verification->root, &lines);
	for (size_t i = 0; i < lines.len && i < MOST_WARNINGS; i++)
		check_warn(results, "%s%s", scope, lines.items[i]);
	if (lines.len > MOST_WARNINGS)
		check_warn(results,
			   "%s%zu more evaluations do not count; `imgbuild inspect` lists all",
			   scope, lines.len - MOST_WARNINGS);
}

static bool has_requirement(const struct evaluation_rules *rules,
			    const struct evaluation *evaluation)
{
	vec_each (requirement, &rules->requirements)
		if (evaluation_is_by(evaluation, requirement->harness))
			return true;
	return false;
}

/* A policy without a list of harnesses requires each one that has reported to have passed. */
static struct strings required_harnesses(struct arena *arena, const struct evaluation_rules *rules,
					 const struct signed_evaluations *all)
{
	struct strings specs = { 0 };

	vec_each (attested, all)
		if (!rules->harnesses.len && attested->evaluation.harness &&
		    !has_requirement(rules, &attested->evaluation))
			strings_push(arena, &specs, attested->evaluation.harness);
	strings_sort_unique(&specs);
	strings_extend(arena, &specs, &rules->harnesses);
	vec_each (requirement, &rules->requirements)
		if (!strings_contain(&specs, requirement->harness))
			strings_push(arena, &specs, requirement->harness);
	return specs;
}

static void check_required(const struct gate_subject *subject, const struct check_results *results,
			   const struct signed_evaluations *all)
{
	struct attestations trusted = subject_require(subject, results, PREDICATE_EVALUATION,
						      ROLE_EVALUATOR, "evaluation");
	struct strings specs =
		required_harnesses(results->arena, &subject->set->policy->evaluation, all);

	vec_each (spec, &specs) {
		if (trusted.len)
			check_harness(subject, results, all, *spec);
		else /* the index's failures are still the policy's concern */
			decide(all, *spec);
	}
}

void check_evaluation(const struct gate_subject *subject)
{
	const struct evaluation_rules *rules = &subject->set->policy->evaluation;
	const struct check_results results = subject_results(subject, "evaluation");
	struct signed_evaluations all = evaluations_read(results.arena, subject->set);

	add_failures_of_index(subject, &all);
	check_nameless(&results, rules, &all);
	if (rules->required)
		check_required(subject, &results, &all);
	else
		warn_of_failures(&results, &all);
	warn_of_uncounted(subject, &results, &all);
}
