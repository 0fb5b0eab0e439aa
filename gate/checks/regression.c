/* Whether the image scores much worse than the one that a channel holds. */
#include "gate/checks/checks.h"

#include "gate/channels/status.h"
#include "gate/evaluations.h"

static void judge_change(const struct check_results *results, const struct requirement *requirement,
			 const struct score_change *change, const char *channel)
{
	struct arena *arena = results->arena;
	const char *summary = score_change_summary(arena, change);

	if (!change->from) {
		check_fail(results,
			   "the current image of %s has no trusted score by %s to compare with; "
			   "evaluate it too",
			   channel, change->harness);
		return;
	}
	if (!change->is_comparable) {
		check_fail(results, "%s cannot be compared with %s: %s", change->harness, channel,
			   summary);
		return;
	}
	if (change->from->value - change->to->value <=
	    requirement->max_regression + SCORE_TOLERANCE) {
		check_pass(results, "%s against %s: %s", change->harness, channel, summary);
		return;
	}
	struct check *check =
		check_fail(results, "%s fell by more than %g against %s: %s", change->harness,
			   requirement->max_regression, channel, summary);

	for (size_t i = 0; i < change->worse; i++)
		strings_pushf(arena, &check->items, "%s: %s -> %s", change->flips.items[i].task,
			      score_text(arena, change->flips.items[i].from),
			      score_text(arena, change->flips.items[i].to));
}

/* The evaluation that decides is held against the newest score of the same version. */
static void judge_requirement(const struct check_results *results,
			      const struct requirement *requirement,
			      const struct attestation_set *old, const struct attestation_set *new,
			      const char *channel)
{
	struct arena *arena = results->arena;
	const struct signed_evaluations all = evaluations_read(arena, new);
	const struct signed_evaluations attempts =
		evaluations_by(arena, &all, requirement->harness);
	const struct evaluations before = evaluations_readable(arena, old);
	struct evaluations after = { 0 };
	bool is_judged = false;

	if (attempts.len && !attempts.items[attempts.len - 1].problem)
		vec_push(arena, &after, attempts.items[attempts.len - 1].evaluation);
	const struct score_changes changes = score_changes_between(arena, &before, &after);

	vec_each (change, &changes) {
		if (!change->to)
			continue;
		judge_change(results, requirement, change, channel);
		is_judged = true;
	}
	if (!is_judged)
		check_fail(results, "there is no score by %s to compare with %s",
			   requirement->harness, channel);
}

/* A spoiled record could be the score that someone wants out of the comparison. */
static bool open_baseline(struct arena *arena, const struct channel *channel,
			  const struct manifest *manifest, struct attestation_set *out,
			  struct error *err)
{
	if (!attestations_open(arena, channel->repository, channel->policy,
			       &manifest->descriptor.blob.digest, out, err))
		return false;
	vec_each (attestation, &out->attestations) {
		const char *damage = attestation_damage(arena, attestation);

		if (damage)
			return fail(err, FAULT_REJECTED, "%s", damage);
	}
	return true;
}

static bool check_platform(const struct gate_subject *subject, const struct channel *channel,
			   const struct image *current, struct error *err)
{
	const struct check_results results = subject_results(subject, "regression");
	bool has_platform = false;

	vec_each (manifest, &current->manifests) {
		struct attestation_set old;

		if (!streq(manifest->platform, subject->manifest->platform))
			continue;
		if (!open_baseline(results.arena, channel, manifest, &old, err))
			return false;
		vec_each (requirement, &subject->set->policy->evaluation.requirements)
			if (requirement->limits_regression)
				judge_requirement(&results, requirement, &old, subject->set,
						  channel->name);
		has_platform = true;
	}
	if (!has_platform)
		check_warn(
			&results,
			"the current image of %s has no %s, so max_regression does not apply to it",
			channel->name, subject->manifest->platform);
	return true;
}

static bool check_against(const struct verification *verification, const struct channel *channel,
			  struct error *err)
{
	struct image current;

	if (!channel->held)
		return channel_require_sound(channel, err);
	if (!channel_read_image(verification->arena, channel, &channel->held->image, &current, err))
		return false;
	for (size_t i = 0; i < verification->image->manifests.len; i++) {
		const struct gate_subject subject = {
			.verification = verification,
			.set = &verification->children[i],
			.manifest = &verification->image->manifests.items[i]
		};

		if (!check_platform(&subject, channel, &current, err))
			return false;
	}
	return true;
}

static bool check_baseline(const struct verification *verification,
			   const struct check_results *results, struct error *err)
{
	const struct verify_options *options = verification->options;
	const struct channel *destination = options->destination;
	const char *name = options->policy->evaluation.baseline ?: options->policy->channel;
	struct channel channel;

	if (destination && !destination->held && !destination->untrusted)
		check_warn(results, "%s has no release yet for max_regression to compare with",
			   destination->name);
	else if (destination && !check_against(verification, destination, err))
		return false;
	if (destination &&
	    (!options->policy->evaluation.baseline || streq(name, destination->name)))
		return true;
	if (!name)
		return fail(err, FAULT_REJECTED,
			    "outside `release promote`, it needs baseline = \"REPOSITORY:TAG\" "
			    "under [evaluation]");
	return channel_open(verification->arena, options->registries, name, options->policy,
			    &channel, err) &&
	       channel_require_sound(&channel, err) && check_against(verification, &channel, err);
}

bool check_regression(const struct verification *verification, struct error *err)
{
	const struct check_results results = verification_results(verification, "regression");
	const struct verify_options *options = verification->options;
	bool is_limited = false;
	const char *refusal;

	vec_each (requirement, &options->policy->evaluation.requirements)
		is_limited |= requirement->limits_regression;
	/* An earlier release was judged when it was promoted, and a rollback must stay possible. */
	if (!is_limited || (options->ignore_channel && !options->destination))
		return true;
	if (check_baseline(verification, &results, err))
		return true;
	if (!channel_take_refusal(verification->arena, &refusal, err))
		return false;
	check_fail(&results, "max_regression cannot be checked: %s", refusal);
	return true;
}
