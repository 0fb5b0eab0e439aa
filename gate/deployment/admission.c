#include "gate/deployment/admission.h"

#include "gate/channels/release.h"
#include "oci/image/view.h"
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
		 (struct candidate){ .digest = release->digest,
				     .refusal = release->refusal,
				     .warnings = release->warnings });
}

static bool add_channel(struct arena *arena, const struct verify_options *options, const char *name,
			struct admission *admission, struct error *err)
{
	struct releases releases;
	struct channel channel;

	if (!channel_open(arena, options->registries, name, options->policy, &channel, err) ||
	    !channel_require_sound(&channel, err))
		return false;
	if (admission->store)
		channel.repository = repository_cached(arena, channel.repository, admission->store);
	if (!channel_releases(arena, &channel, options, &releases, err))
		return false;
	admission->name = admission->name ?: name_after(arena, &channel);
	vec_each (release, &releases)
		add_candidate(arena, admission, release);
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
