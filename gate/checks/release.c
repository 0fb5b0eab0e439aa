/* Where the image is in its life: deprecated or not, and a channel's current one or not. */
#include "gate/checks/checks.h"

#include "gate/channels/release.h"

void check_deprecation(const struct hearing *hearing)
{
	const struct ruling ruling = { hearing->arena, hearing->verdict, "deprecation" };
	const struct deprecation *first = deprecation_find(hearing->arena, hearing->root, NULL);
	int64_t now = hearing->verification->now;

	for (size_t i = 0; i < hearing->image->manifests.len; i++)
		first = deprecation_find(hearing->arena, &hearing->children[i], first);
	if (first && first->from <= now)
		ruling_fail(&ruling, "the image is %s",
			    deprecation_text(hearing->arena, first, now));
	else if (first)
		ruling_warn(&ruling, "the image is %s",
			    deprecation_text(hearing->arena, first, now));
	else if (evidence_find(&hearing->root->records, PREDICATE_DEPRECATION))
		ruling_warn(&ruling,
			    "a deprecation is attached, but no trusted release key signed it");
}

bool check_channel(const struct hearing *hearing, struct error *err)
{
	const struct ruling ruling = { hearing->arena, hearing->verdict, "channel" };
	const struct verification *verification = hearing->verification;
	const struct policy *policy = verification->policy;
	const char *detail;
	bool passed;

	if (!policy->channel || verification->ignore_channel)
		return true;
	if (!channel_judge(hearing->arena, verification->registries, policy->channel, policy,
			   hearing->image, verification->now, &passed, &detail, err))
		return ruling_absorb(&ruling, err);
	(passed ? ruling_pass : ruling_fail)(&ruling, "%s", detail);
	return true;
}
