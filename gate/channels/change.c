/* Promoting and rolling back. */
#include "gate/channels/release.h"
#include "gate/evaluations.h"
#include "sbom/formats/reader.h"

static bool may_change(const struct releaser *releaser, const struct channel *channel,
		       struct error *err)
{
	AUTO(error) problem = { 0 };

	if (!releaser_require_key(releaser, err) ||
	    !(releaser->accept_gap || channel_require_whole(channel, err)))
		return false;
	if ((channel->held || digest_is_set(&channel->tagged)) &&
	    !channel_require_sound(channel, &problem))
		report(releaser->reporter, REPORT_WARNING, "%s", problem.message);
	return true;
}

static bool read_inventory(struct arena *arena, const struct attestation_set *set,
			   struct inventory *out)
{
	struct attestations sboms = attestations_sboms(arena, set);
	AUTO(error) ignored = { 0 };

	return sboms.len && sbom_parse(arena, sboms.items->record->statement, out, &ignored);
}

static void compare_platform(struct arena *arena, const char *platform,
			     const struct attestation_set *old, const struct attestation_set *new,
			     struct release_outcome *out)
{
	const struct evaluations before = evaluations_readable(arena, old),
				 after = evaluations_readable(arena, new);
	const struct score_changes scores = score_changes_between(arena, &before, &after);
	struct inventory *sides = arena_array(arena, struct inventory, 2);

	if (read_inventory(arena, old, &sides[0]) && read_inventory(arena, new, &sides[1]))
		vec_push(arena, &out->changes,
			 { .platform = platform,
			   .packages = inventory_diff(arena, &sides[0], &sides[1]) });
	if (scores.len)
		vec_push(arena, &out->scores, { .platform = platform, .scores = scores });
}

static bool open_records(struct arena *arena, const struct policy *policy,
			 const struct image *image, const struct manifest *manifest,
			 struct attestation_set *out)
{
	AUTO(error) ignored = { 0 };

	return attestations_open(arena, image->repository, policy,
				 &manifest->descriptor.blob.digest, out, &ignored);
}

/* The image that is being left may be in any state, so this is allowed to find nothing. */
static void compare(struct arena *arena, const struct channel *channel, const struct image *image,
		    struct release_outcome *out)
{
	AUTO(error) ignored = { 0 };
	struct image old;

	*out = (struct release_outcome){ .from = channel->tagged, .to = image->root.blob.digest };
	if (!digest_is_set(&out->from) || digest_eq(&out->from, &out->to) ||
	    !image_read(arena, channel->repository, digest_name(&out->from).text, &old, &ignored))
		return;
	vec_each (manifest, &image->manifests) {
		struct attestation_set before, after;

		vec_each (former, &old.manifests)
			if (streq(former->platform, manifest->platform) &&
			    open_records(arena, channel->policy, &old, former, &before) &&
			    open_records(arena, channel->policy, image, manifest, &after))
				compare_platform(arena, manifest->platform, &before, &after, out);
	}
}

static bool lose_race(const struct channel *channel, const struct digest *image, struct error *err)
{
	fail(err, FAULT_UNAVAILABLE,
	     "another release changed %s at the same time, so it does not hold %s", channel->name,
	     digest_name(image).text);
	err->reason = "race";
	return fail_hint(err, "see `imgbuild release history`, then repeat this command if it is "
			      "still wanted");
}

static bool move_tag(struct arena *arena, const struct releaser *releaser, struct channel *channel,
		     const struct digest *image, struct error *err)
{
	struct repository *repository = channel->repository;
	struct descriptor root;

	return repository->ops->resolve(arena, repository, digest_name(image).text, &root, err) &&
	       repository_fetch(repository, releaser->store, &root, err) &&
	       repository->ops->tag(repository, releaser->store, &root, channel->tag, err) &&
	       channel_refresh(arena, channel, err);
}

/* A later release may have moved the tag just before we did, so look again and put that right. */
static bool settle_tag(struct arena *arena, const struct releaser *releaser,
		       struct channel *channel, struct error *err)
{
	for (int round = 0; round < RELEASE_MAX_ROUNDS && channel->held; round++) {
		if (digest_eq(&channel->tagged, &channel->held->image))
			break;
		if (!move_tag(arena, releaser, channel, &channel->held->image, err))
			return false;
	}
	return channel_require_sound(channel, err);
}

/* Under another key it is recorded again: that vouches for the history, so the old key can go. */
static bool is_already_recorded(const struct channel *channel, const struct key *key,
				const struct digest *image)
{
	if (channel->ends.len != 1 || channel->missing.len || !channel->held)
		return false;
	const struct signer *last_signer = channel->line.items[0]->signer;

	return digest_eq(&channel->held->image, image) && last_signer &&
	       digest_eq(&last_signer->id, &key->fingerprint);
}

/*
 * Each writer looks for a rival after writing its record, and before moving the tag. Of two that
 * race, at least one so sees the other, and stops.
 */
static bool publish(struct arena *arena, const struct releaser *releaser, struct channel *channel,
		    enum release_action action, struct release_outcome *outcome, struct error *err)
{
	struct release_record record = { .action = action,
					 .image = outcome->to,
					 .reason = releaser->reason,
					 .time = releaser->options.now,
					 .missing = channel->missing };
	bool is_recorded = is_already_recorded(channel, releaser->key, &outcome->to);

	if (!is_recorded &&
	    !channel_append(arena, channel, releaser->store, releaser->key, &record, err))
		return false;
	if (!is_recorded &&
	    (!channel->records.len || channel->records.items[0]->sequence < record.sequence))
		return fail(err, FAULT_UNAVAILABLE, "%s does not list the new record yet",
			    channel->name);
	if (channel->ends.len > 1)
		return lose_race(channel, &outcome->to, err);
	if (!settle_tag(arena, releaser, channel, err))
		return false;
	outcome->sequence = channel->held->sequence;
	if (!digest_eq(&channel->tagged, &outcome->to))
		return lose_race(channel, &outcome->to, err);
	releaser_pack_history(releaser, channel);
	return true;
}

static void warn_of(const struct releaser *releaser, const struct strings *warnings)
{
	vec_each (warning, warnings)
		report(releaser->reporter, REPORT_WARNING, "%s", *warning);
}

static bool require_promotable(struct arena *arena, const struct releaser *releaser,
			       const struct image *image, const struct channel *channel,
			       struct strings *warnings, struct error *err)
{
	struct verify_options options = releaser->options;

	options.destination = channel;
	return release_require_fit(arena, channel, &options, image, warnings, err);
}

/* The repository may know more than the source did: a later failure, or a deprecation. */
static bool copy_in(struct arena *arena, const struct releaser *releaser, const struct image *image,
		    const struct channel *channel, struct strings *warnings, struct error *err)
{
	const struct transfer transfer = { .from = image->repository,
					   .to = channel->repository,
					   .store = releaser->store,
					   .reporter = releaser->reporter };
	struct transfer_totals totals;
	struct image copy = *image;

	if (image->repository->is_remote && streq(transfer.from->name, transfer.to->name))
		return true;
	copy.repository = channel->repository;
	return transfer_image(&transfer, &image->root, NULL, &totals, err) &&
	       (require_promotable(arena, releaser, &copy, channel, warnings, err) ||
		fail_within(err, "with the evidence in %s", transfer.to->name));
}

bool release_promote(struct arena *arena, const struct releaser *releaser,
		     const struct image *image, struct channel *channel,
		     struct release_outcome *out, struct error *err)
{
	struct strings warnings;

	if (!may_change(releaser, channel, err) ||
	    !require_promotable(arena, releaser, image, channel, &warnings, err) ||
	    !(releaser->dry_run || copy_in(arena, releaser, image, channel, &warnings, err)))
		return false;
	warn_of(releaser, &warnings);
	compare(arena, channel, image, out);
	return releaser->dry_run || publish(arena, releaser, channel, RELEASE_PROMOTE, out, err);
}

/* The images that a rollback may return to, best first. */
static struct digests former_images(struct arena *arena, const struct channel *channel)
{
	const struct release_record *held = channel->held;
	struct digests passed_over = { 0 }, candidates = { 0 };
	bool was_rolled_back = false;

	vec_push(arena, &passed_over, channel->tagged);
	for (size_t i = 0; i < channel->line.len; i++) {
		const struct release_record *record = channel->line.items[i];

		if (record->action == RELEASE_DEPRECATE)
			continue;
		/* A rollback that was interrupted is finished, rather than taken a step further. */
		bool is_eligible = channel_took_effect(channel, i) ||
				   (record == held && record->action == RELEASE_ROLLBACK);

		if (is_eligible && !was_rolled_back &&
		    !digests_contain(&passed_over, &record->image))
			vec_push(arena, &candidates, record->image);
		if (is_eligible)
			vec_push(arena, &passed_over, record->image);
		was_rolled_back = record->action == RELEASE_ROLLBACK;
	}
	return candidates;
}

bool release_roll_back(struct arena *arena, const struct releaser *releaser,
		       struct channel *channel, struct release_outcome *out, struct error *err)
{
	if (!channel->held)
		return channel_require_sound(channel, err);
	if (!may_change(releaser, channel, err))
		return false;
	struct digests candidates = former_images(arena, channel);

	vec_each (digest, &candidates) {
		struct release release;

		if (!release_qualify(arena, channel, &releaser->options, digest, &release, err))
			return false;
		if (release.refusal) {
			report(releaser->reporter, REPORT_WARNING, "passing over %s: %s",
			       digest_name(digest).text, release.refusal);
			continue;
		}
		warn_of(releaser, &release.warnings);
		compare(arena, channel, &release.image, out);
		return releaser->dry_run ||
		       publish(arena, releaser, channel, RELEASE_ROLLBACK, out, err);
	}
	fail(err, FAULT_REJECTED, "%s has no earlier image%s to roll back to", channel->name,
	     candidates.len ? " that still passes" : "");
	return fail_hint(err, "promote an image that passes the policy");
}
