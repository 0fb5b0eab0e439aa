/* Judging images by their releases. change.c makes the changes. */
#include "gate/channels/release.h"

#include "base/text/units.h"

#include <inttypes.h>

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
	*out = (struct release){ *digest };
	if (channel_read_image(arena, channel, digest, &out->image, err) &&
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
	for (size_t newer = 0; newer < index; newer++)
		if (channel->line.items[newer]->action != RELEASE_DEPRECATE)
			afterwards = &channel->line.items[newer]->replaces;
	return record->action != RELEASE_DEPRECATE &&
	       (digest_eq(afterwards, &record->image) || !digest_eq(afterwards, &record->replaces));
}

bool channel_releases(struct arena *arena, const struct channel *channel,
		      const struct verify_options *options, struct releases *out, struct error *err)
{
	struct digests seen = { 0 };

	*out = (struct releases){ 0 };
	for (size_t i = 0; i < channel->line.len; i++) {
		const struct release_record *record = channel->line.items[i];
		struct release release;

		if (!channel_took_effect(channel, i) || digests_contain(&seen, &record->image))
			continue;
		if (!release_qualify(arena, channel, options, &record->image, &release, err))
			return false;
		vec_push(arena, &seen, record->image);
		vec_push(arena, out, release);
	}
	return true;
}
