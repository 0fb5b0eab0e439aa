/* Where the image is in its life: deprecated or not, and a channel's current one or not. */
#include "gate/checks/checks.h"

#include "gate/channels/status.h"

void check_deprecation(const struct verification *verification)
{
	const struct check_results results = verification_results(verification, "deprecation");
	const struct deprecation *first =
		deprecation_find(verification->arena, verification->root, NULL);
	int64_t now = verification->options->now;
	bool is_claimed = evidence_find(&verification->root->records, PREDICATE_DEPRECATION);

	for (size_t i = 0; i < verification->image->manifests.len; i++) {
		const struct attestation_set *child = &verification->children[i];

		first = deprecation_find(verification->arena, child, first);
		is_claimed = is_claimed || evidence_find(&child->records, PREDICATE_DEPRECATION);
	}
	if (first && first->from <= now)
		check_fail(&results, "the image is %s",
			   deprecation_text(verification->arena, first, now));
	else if (first)
		check_warn(&results, "the image is %s",
			   deprecation_text(verification->arena, first, now));
	else if (is_claimed)
		check_warn(&results,
			   "a deprecation is attached, but no trusted release key signed it");
}

bool check_channel(const struct verification *verification, struct error *err)
{
	const struct check_results results = verification_results(verification, "channel");
	const struct verify_options *options = verification->options;
	const struct policy *policy = options->policy;
	const char *detail;
	bool passed;

	if (!policy->channel || options->ignore_channel)
		return true;
	if (!channel_judge(verification->arena, options->registries, policy->channel, policy,
			   verification->image, options->now, &passed, &detail, err))
		return check_absorb(&results, err);
	(passed ? check_pass : check_fail)(&results, "%s", detail);
	return true;
}
