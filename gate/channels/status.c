#include "gate/channels/status.h"

#include "base/text/units.h"

#include <inttypes.h>

static const struct deprecation *earlier(struct arena *arena, const struct deprecation *known,
					 const char *reason, int64_t from)
{
	if (known && known->from <= from)
		return known;
	struct deprecation *found = arena_new(arena, struct deprecation);

	*found =
		(struct deprecation){ .reason = arena_strdup(arena, reason ?: "no reason is given"),
				      .from = from };
	return found;
}

const struct deprecation *deprecation_find(struct arena *arena, const struct attestation_set *set,
					   const struct deprecation *first)
{
	struct attestations trusted =
		attestations_trusted(arena, set, PREDICATE_DEPRECATION, ROLE_RELEASE);

	vec_each (attestation, &trusted) {
		AUTO_JSON predicate = record_predicate(attestation->record);
		int64_t from;

		/* One whose date cannot be read has always held. */
		if (!time_parse(json_text(predicate, "from") ?: "", &from))
			from = 0;
		first = earlier(arena, first, json_text(predicate, "reason"), from);
	}
	return first;
}

const char *deprecation_text(struct arena *arena, const struct deprecation *deprecation,
			     int64_t now)
{
	return arena_printf(arena, "%s %s: %s",
			    deprecation->from <= now ? "deprecated since" : "to be deprecated from",
			    time_format(deprecation->from).text, deprecation->reason);
}

const struct deprecation *channel_deprecation(struct arena *arena, const struct channel *channel,
					      const struct digest *image)
{
	const struct deprecation *first = NULL;

	vec_each (record, &channel->records)
		if ((*record)->action == RELEASE_DEPRECATE && digest_eq(&(*record)->image, image))
			first = earlier(arena, first, (*record)->reason,
					(*record)->deprecated_from);
	return first;
}

bool channel_require_not_deprecated(struct arena *arena, const struct channel *channel,
				    const struct digest *image, int64_t now, struct error *err)
{
	const struct deprecation *deprecation = channel_deprecation(arena, channel, image);

	return !deprecation || deprecation->from > now ||
	       fail(err, FAULT_REJECTED, "%s has it as %s", channel->name,
		    deprecation_text(arena, deprecation, now));
}

bool channel_read_image(struct arena *arena, const struct channel *channel,
			const struct digest *digest, struct image *out, struct error *err)
{
	return image_read(arena, channel->repository, digest_name(digest).text, out, err);
}

static bool require_held(struct arena *arena, struct channel *channel, const struct digest *digest,
			 struct error *err)
{
	const struct digest *current = &channel->held->image;
	struct image image;

	if (digest_eq(digest, current))
		return true;
	if (!channel->platforms.len) {
		if (!channel_read_image(arena, channel, current, &image, err))
			return false;
		vec_each (manifest, &image.manifests)
			vec_push(arena, &channel->platforms, manifest->descriptor.blob.digest);
	}
	return digests_contain(&channel->platforms, digest) ||
	       fail(err, FAULT_REJECTED, "the current image of %s is %s", channel->name,
		    digest_name(current).text);
}

bool channel_require_current(struct arena *arena, struct channel *channel,
			     const struct digest *digest, int64_t now, struct error *err)
{
	return channel_require_sound(channel, err) && require_held(arena, channel, digest, err) &&
	       channel_require_not_deprecated(arena, channel, &channel->held->image, now, err);
}

bool channel_take_refusal(struct arena *arena, const char **out, struct error *err)
{
	if (err->fault != FAULT_REJECTED && !streq(err->reason, REASON_NO_SUCH_IMAGE))
		return false;
	*out = arena_strdup(arena, err->message);
	error_release(err);
	return true;
}

bool channel_judge(struct arena *arena, const struct registry_settings *settings, const char *name,
		   const struct policy *policy, const struct image *image, int64_t now,
		   bool *passed, const char **detail, struct error *err)
{
	struct channel channel;

	*passed = channel_open(arena, settings, name, policy, &channel, err) &&
		  channel_require_current(arena, &channel, &image->root.blob.digest, now, err);
	if (!*passed)
		return channel_take_refusal(arena, detail, err);
	*detail = arena_printf(arena, "the current image of %s, by record %" PRIu64 " of %s",
			       channel.name, channel.held->sequence,
			       time_format(channel.held->time).text);
	if (channel.untrusted)
		*detail = arena_printf(arena, "%s, passing over %s by no release key of the policy",
				       *detail, count_of(arena, channel.untrusted, "record"));
	return true;
}
