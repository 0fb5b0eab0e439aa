/* Whether this very image, on this platform, passed its evaluations. */
#include "gate/checks/checks.h"

#include "provenance/evaluation.h"
#include "provenance/slsa.h"
#include "runtime/contract.h"

#define MOST_WARNINGS 20 /* anyone can attach failures under a key of their own */

struct signed_evaluation {
	struct evaluation evaluation;
	const struct signer *signer;
	const char *problem;			    /* if it could not be read */
	const struct signed_evaluation *decided_by; /* NULL if no check looked at its harness */
};

struct signed_evaluations {
	VEC_OF(struct signed_evaluation);
};

static struct signed_evaluation read_evaluation(struct arena *arena,
						const struct attestation *attestation)
{
	struct signed_evaluation attested = { .signer = attestation->signers[ROLE_EVALUATOR] };
	AUTO_JSON predicate = record_predicate(attestation->record);
	AUTO(error) err = { 0 };

	if (!evaluation_parse(arena, predicate, &attested.evaluation, &err))
		attested.problem = arena_strdup(arena, err.message);
	if (attested.signer)
		attested.evaluation.date = signer_date(attested.signer, attested.evaluation.date);
	return attested;
}

static struct signed_evaluations read_evaluations(struct arena *arena,
						  const struct attestation_set *set)
{
	struct attestations trusted =
		attestations_trusted(arena, set, PREDICATE_EVALUATION, ROLE_EVALUATOR);
	struct signed_evaluations all = { 0 };

	vec_each (attestation, &trusted)
		vec_push(arena, &all, read_evaluation(arena, attestation));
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

static const struct signed_evaluation *decide(const struct signed_evaluations *all,
					      const char *spec)
{
	const struct signed_evaluation *decisive = NULL;

	vec_each (attested, all)
		if (evaluation_is_by(&attested->evaluation, spec) &&
		    (!decisive || overrides(attested, decisive)))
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

	if (!digest_is_set(&evaluation->lock) ||
	    !builds.len) /* which the provenance check reports */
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
	const char *date_problem =
		subject_date_problem(subject, evaluation->date.tv_sec, rules->max_age);

	if (date_problem || !rules->contract_limits)
		return date_problem;
	return limits_problem(arena, subject->manifest, evaluation);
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

	if (problem) {
		check_fail(results, "%s %s", title, problem)->items =
			evaluation->tests.failed_names;
		return;
	}
	check_pass(results, "%s %s, signed by %s", title, outcome(arena, evaluation),
		   attested->signer->name);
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
			    attested->problem ? "has a record that is unreadable and no pass"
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
		const struct signed_evaluation attested = read_evaluation(arena, attestation);

		if (!attested.evaluation.passed)
			strings_pushf(arena, lines, "%s, but that record %s",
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

static void check_required(const struct gate_subject *subject, const struct check_results *results,
			   const struct signed_evaluations *all)
{
	const struct strings *named = &subject->set->policy->evaluation.harnesses;
	struct attestations trusted = subject_demand(subject, results, PREDICATE_EVALUATION,
						     ROLE_EVALUATOR, "evaluation");
	/* A policy that names no harness requires each one that has reported to have passed. */
	struct strings specs = named->len ? *named : harness_names(results->arena, all);

	vec_each (spec, &specs) {
		if (trusted.len)
			check_harness(subject, results, all, *spec);
		else
			decide(all,
			       *spec); /* the index's failures are still the policy's concern */
	}
}

void check_evaluation(const struct gate_subject *subject)
{
	const struct evaluation_rules *rules = &subject->set->policy->evaluation;
	const struct check_results results = subject_results(subject, "evaluation");
	struct signed_evaluations all = read_evaluations(results.arena, subject->set);

	add_failures_of_index(subject, &all);
	check_nameless(&results, rules, &all);
	if (rules->required)
		check_required(subject, &results, &all);
	else
		warn_of_failures(&results, &all);
	warn_of_uncounted(subject, &results, &all);
}
