#include "gate/deployment/admission.h"

#include "gate/channels/release.h"
#include "runtime/kubernetes/object.h"

static bool check_names(const struct admission *admission, struct error *err)
{
	vec_each (namespace, &admission->namespaces)
		if (!kubernetes_check_label("a namespace", *namespace, err))
			return false;
	return !admission->name || kubernetes_check_label("a policy", admission->name, err);
}

/* The registry's host is left out, so that the name survives a move to another. */
static const char *name_after(struct arena *arena, const struct channel *channel)
{
	return kubernetes_name_from(arena,
				    arena_printf(arena, "imgbuild%s", strchr(channel->name, '/')));
}

/* A channel judges its past images without this rule, or it could never roll back. */
static bool apply_channel_rule(struct arena *arena, const struct verify_options *options,
			       struct release *release, struct error *err)
{
	const struct policy *policy = options->policy;
	const char *detail;
	bool passed;

	if (release->refusal || !policy->channel)
		return true;
	if (!channel_judge(arena, options->registries, policy->channel, policy, &release->image,
			   options->now, &passed, &detail, err))
		return false;
	release->refusal = passed ? NULL : detail;
	return true;
}

static void add_candidate(struct arena *arena, struct admission *admission,
			  const struct release *release)
{
	vec_each (known, &admission->candidates) {
		if (digest_eq(&known->digest, &release->digest)) {
			known->refusal = known->refusal ?: release->refusal;
			strings_extend(arena, &known->warnings, &release->warnings);
			strings_sort_unique(&known->warnings);
			return;
		}
	}
	vec_push(arena, &admission->candidates,
		 (struct candidate){ release->digest, release->refusal, release->warnings });
}

static bool add_channel(struct arena *arena, const struct verify_options *options, const char *name,
			struct admission *admission, struct error *err)
{
	struct releases releases;
	struct channel channel;

	if (!channel_open(arena, options->registries, name, options->policy, &channel, err) ||
	    !channel_require_sound(&channel, err) ||
	    !channel_releases(arena, &channel, options, &releases, err))
		return false;
	admission->name = admission->name ?: name_after(arena, &channel);
	vec_each (release, &releases) {
		if (!apply_channel_rule(arena, options, release, err))
			return false;
		add_candidate(arena, admission, release);
	}
	return true;
}

bool admission_decide(struct arena *arena, const struct verify_options *options,
		      const struct strings *channels, struct admission *admission,
		      struct error *err)
{
	if (!check_names(admission, err))
		return false;
	vec_each (name, channels)
		if (!add_channel(arena, options, *name, admission, err))
			return false;
	return true;
}
