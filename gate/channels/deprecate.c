/* Deprecating an image, and telling the channels that have held it. */
#include "base/text/units.h"
#include "gate/channels/anchor.h"
#include "gate/channels/release.h"

static bool mark_deprecated(struct arena *arena, const struct releaser *releaser,
			    struct repository *repository, const struct descriptor *subject,
			    int64_t from, struct error *err)
{
	AUTO_JSON predicate =
		JSON_OBJECT({ "reason", json_string(releaser->reason) },
			    { "from", json_string(time_format(from).text) },
			    { "time", json_string(time_format(releaser->options.now).text) });
	struct attestation_set set;

	if (!attestations_open(arena, repository, releaser->options.policy, &subject->blob.digest,
			       &set, err))
		return false;
	const struct deprecation *known = deprecation_find(arena, &set, NULL);

	if (known && known->from < from)
		report(releaser->reporter, REPORT_WARNING,
		       "the earliest date holds, and %s is already %s",
		       digest_name(&subject->blob.digest).text,
		       deprecation_text(arena, known, releaser->options.now));
	return evidence_attest_as(repository, releaser->store, subject, repository->name,
				  PREDICATE_DEPRECATION, predicate, releaser->key,
				  &releaser->options.policy->verifiers[ROLE_RELEASE], err);
}

static bool has_record_of(const struct channel *channel, const struct digest *image)
{
	vec_each (record, &channel->records)
		if (digest_eq(&(*record)->image, image))
			return true;
	return false;
}

/* A deprecation counts on either side of a fork. It is written again only to join the ends. */
static bool record_deprecation(struct arena *arena, const struct releaser *releaser,
			       struct channel *channel, const struct digest *image, int64_t from,
			       struct error *err)
{
	const struct deprecation *known = channel_deprecation(arena, channel, image);

	if (known && known->from <= from)
		return true;
	for (int round = 0; round < RELEASE_MAX_ROUNDS && (!round || channel->ends.len > 1);
	     round++) {
		struct release_record record = { .action = RELEASE_DEPRECATE,
						 .image = *image,
						 .reason = releaser->reason,
						 .time = releaser->options.now,
						 .deprecated_from = from };

		if (!channel_append(arena, channel, releaser->store, releaser->key, &record, err))
			return false;
	}
	releaser_pack_history(releaser, channel);
	return true;
}

/* The registry's list might leave one out, so those that the user names are added. */
static bool find_channel_tags(struct arena *arena, const struct releaser *releaser,
			      struct repository *repository, const char *named_tag,
			      struct strings *tags, struct error *err)
{
	const char *prefix = arena_printf(arena, "%s:", repository->name);
	struct strings names = { 0 };
	struct reference gated;

	if (!anchor_list_channels(arena, repository, &names, err))
		return false;
	vec_each (name, &names)
		if (starts_with(*name, prefix) && reference_is_tag(*name + strlen(prefix)))
			strings_push(arena, tags, *name + strlen(prefix));
		else
			report(releaser->reporter, REPORT_WARNING,
			       "%s is a channel under another name of this repository: to tell it, "
			       "repeat this command with that name",
			       *name);
	if (releaser->options.policy->channel) {
		if (!reference_parse(arena, releaser->options.policy->channel, &gated, err))
			return false;
		if (gated.tag && streq(reference_repository(arena, &gated), repository->name))
			strings_push(arena, tags, gated.tag);
	}
	if (named_tag)
		strings_push(arena, tags, named_tag);
	strings_sort_unique(tags);
	return true;
}

static void warn_if_unknown(const struct releaser *releaser, const struct channel *channel)
{
	if (channel->missing.len || channel->untrusted)
		report(releaser->reporter, REPORT_WARNING,
		       "%s may have held it, but is not told: some of its records are %s",
		       channel->name,
		       channel->missing.len ? "missing" : "by no release key of the policy");
}

bool release_deprecate(struct arena *arena, const struct releaser *releaser,
		       const struct image *image, const char *named_tag, int64_t from,
		       struct strings *channels, struct error *err)
{
	const struct digest *digest = &image->root.blob.digest;
	struct repository *repository = image->repository;
	struct strings tags = { 0 };

	if (!releaser_require_key(releaser, err) ||
	    !mark_deprecated(arena, releaser, repository, &image->root, from, err))
		return false;
	vec_each (manifest, &image->manifests)
		if (descriptor_is_index(&image->root) &&
		    !mark_deprecated(arena, releaser, repository, &manifest->descriptor, from, err))
			return false;
	if (!find_channel_tags(arena, releaser, repository, named_tag, &tags, err))
		return false;
	vec_each (tag, &tags) {
		struct channel channel;

		if (!channel_read(arena, repository, *tag, releaser->options.policy, &channel, err))
			return false;
		if (!has_record_of(&channel, digest)) {
			warn_if_unknown(releaser, &channel);
			continue;
		}
		if (!record_deprecation(arena, releaser, &channel, digest, from, err))
			return false;
		strings_push(arena, channels, channel.name);
		if (digest_eq(&channel.tagged, digest))
			report(releaser->reporter, REPORT_WARNING,
			       "%s still names it: promote another image, or roll back",
			       channel.name);
	}
	return true;
}
