/* Judging images by their releases. change.c and deprecate.c make the changes. */
#include "gate/channels/release.h"

bool release_require_fit(struct arena *arena, const struct channel *channel,
			 const struct verify_options *options, const struct image *image,
			 struct strings *warnings, struct error *err)
{
	struct verify_options apart = *options;
	struct verdict verdict;

	apart.ignore_channel = true;
	if (!channel_require_not_deprecated(arena, channel, &image->root.blob.digest, options->now,
					    err) ||
	    !verify_image(arena, &apart, image, &verdict, err))
		return false;
	*warnings = verdict.warnings;
	return verdict_require(&verdict, err);
}

bool release_qualify(struct arena *arena, const struct channel *channel,
		     const struct verify_options *options, const struct digest *digest,
		     struct release *out, struct error *err)
{
	*out = (struct release){ .digest = *digest };
	if (channel_require_not_deprecated(arena, channel, digest, options->now, err) &&
	    channel_read_image(arena, channel, digest, &out->image, err) &&
	    release_require_fit(arena, channel, options, &out->image, &out->warnings, err))
		return true;
	struct str failed_checks = str_from(arena_strdup(arena, err->detail)), first;

	if (!channel_take_refusal(arena, &out->refusal, err))
		return false;
	if (str_next_line(&failed_checks, &first))
		out->refusal = str_dup(arena, str_trim(first));
	return true;
}

bool channel_took_effect(const struct channel *channel, size_t index)
{
	const struct release_record *record = channel->line.items[index];
	const struct digest *afterwards = &channel->tagged;

	/* A deprecation may have come between an interrupted release and its repetition. */
	while (index && channel->line.items[index - 1]->action == RELEASE_DEPRECATE)
		index--;
	if (index)
		afterwards = &channel->line.items[index - 1]->replaces;
	return record->action != RELEASE_DEPRECATE &&
	       (digest_eq(afterwards, &record->image) || !digest_eq(afterwards, &record->replaces));
}

/* The channel whose current image the policy demands, read once for all releases. */
struct required_channel {
	struct channel channel;
	const char *refusal; /* of every image, if that channel is too damaged to read */
};

static bool judge(struct arena *arena, const struct channel *channel,
		  struct required_channel *required, const struct verify_options *options,
		  const struct digest *digest, struct release *out, struct error *err)
{
	*out = (struct release){ .digest = *digest, .refusal = required->refusal };
	if (out->refusal)
		return true;
	if (options->policy->channel &&
	    !channel_require_current(arena, &required->channel, digest, options->now, err))
		return channel_take_refusal(arena, &out->refusal, err);
	return release_qualify(arena, channel, options, digest, out, err);
}

bool channel_releases(struct arena *arena, const struct channel *channel,
		      const struct verify_options *options, struct releases *out, struct error *err)
{
	struct digests seen = { 0 };
	const struct policy *policy = options->policy;
	struct required_channel required = { 0 };

	*out = (struct releases){ 0 };
	if (policy->channel &&
	    !channel_open(arena, options->registries, policy->channel, policy, &required.channel,
			  err) &&
	    !channel_take_refusal(arena, &required.refusal, err))
		return false;
	for (size_t i = 0; i < channel->line.len; i++) {
		const struct release_record *record = channel->line.items[i];
		struct release release;

		if (!channel_took_effect(channel, i) || digests_contain(&seen, &record->image))
			continue;
		if (!judge(arena, channel, &required, options, &record->image, &release, err))
			return false;
		vec_push(arena, &seen, record->image);
		vec_push(arena, out, release);
	}
	return true;
}
