#include "gate/channels/channel.h"

#include "gate/channels/anchor.h"
#include "gate/channels/history.h"
#include "gate/channels/packs.h"

#include <inttypes.h>

/* A tag moves only after its record is written, so it is read first: it never seems unexplained. */
bool channel_refresh(struct arena *arena, struct channel *channel, struct error *err)
{
	struct descriptor tagged;

	*channel = (struct channel){ .repository = channel->repository,
				     .policy = channel->policy,
				     .name = channel->name,
				     .tag = channel->tag,
				     .packs = channel->packs };
	if (!repository_look_up(arena, channel->repository, channel->tag, &tagged, err))
		return false;
	channel->tagged = tagged.blob.digest;
	return history_read(arena, channel, err) ||
	       fail_within(err, "the history of %s", channel->name);
}

bool channel_read(struct arena *arena, struct repository *repository, const char *tag,
		  const struct policy *policy, struct channel *out, struct error *err)
{
	const char *name = arena_printf(arena, "%s:%s", repository->name, tag);
	struct anchor anchor = anchor_make(arena, name);

	*out = (struct channel){ .repository = repository,
				 .policy = policy,
				 .name = name,
				 .tag = tag,
				 .packs = packs_open(arena, repository,
						     &anchor.descriptor.blob.digest) };
	return channel_refresh(arena, out, err);
}

bool channel_audit(struct arena *arena, struct channel *channel, struct error *err)
{
	channel->packs = NULL;
	return channel_refresh(arena, channel, err);
}

bool channel_open(struct arena *arena, const struct registry_settings *settings, const char *name,
		  const struct policy *policy, struct channel *out, struct error *err)
{
	struct repository *repository;
	struct reference reference;

	if (!reference_parse(arena, name, &reference, err))
		return false;
	if (!reference.tag || digest_is_set(&reference.digest) || streq(reference.tag, ROOT_TAG) ||
	    starts_with(reference.tag, "sha256-")) {
		fail(err, FAULT_INPUT, "%s is not a channel", name);
		return fail_hint(err, "write REPOSITORY:TAG, as in %s:stable",
				 reference_repository(arena, &reference));
	}
	if (!policy->verifiers[ROLE_RELEASE].len) {
		fail(err, FAULT_INPUT, "the policy has no release key to read a channel with");
		return fail_hint(
			err, "add release = [\"release.pub\"] under [keys], or an [[identity]]");
	}
	return registry_open(arena, settings, &reference, &repository, err) &&
	       channel_read(arena, repository, reference.tag, policy, out, err);
}

bool channel_append(struct arena *arena, struct channel *channel, const struct store *store,
		    const struct key *key, struct release_record *record, struct error *err)
{
	struct anchor anchor = anchor_make(arena, channel->name);

	record->sequence = 1;
	record->replaces = channel->tagged;
	if (channel->line.len) {
		record->sequence += channel->records.items[0]->sequence;
		record->previous = channel->line.items[0]->id;
	}
	vec_each (end, &channel->ends)
		if (!digest_eq(end, &record->previous))
			vec_push(arena, &record->abandons, *end);
	AUTO_JSON predicate = release_record_to_json(record);

	if (!channel->records.len && !anchor_write(arena, channel->repository, store, &anchor, err))
		return false;
	if (record->action == RELEASE_PROMOTE &&
	    !repository_require_room(channel->repository, &anchor.descriptor.blob.digest, err))
		return fail_within(err, "the history of %s", channel->name);
	return evidence_attest_as(channel->repository, store, &anchor.descriptor, channel->name,
				  PREDICATE_RELEASE, predicate, key,
				  &channel->policy->verifiers[ROLE_RELEASE], err) &&
	       channel_refresh(arena, channel, err);
}

bool channel_require_whole(const struct channel *channel, struct error *err)
{
	if (!channel->missing.len)
		return true;
	fail(err, FAULT_REJECTED, "the chain of %s is broken: the record %s is missing or altered",
	     channel->name, digest_name(channel->missing.items).text);
	err->reason = "broken_chain";
	return fail_hint(err, "restore it, or promote with --accept-gap to put the loss on record");
}

bool channel_require_sound(const struct channel *channel, struct error *err)
{
	const struct release_record *held = channel->held;

	if (!channel_require_whole(channel, err))
		return false;
	if (!held) {
		fail(err, FAULT_REJECTED, "%s has no history that a release key signed",
		     channel->name);
		err->reason = "no_history";
		return fail_hint(err, "%s",
				 channel->untrusted ? "it has one by a key that the policy lacks"
						    : "start one with `imgbuild release promote`");
	}
	if (digest_eq(&channel->tagged, &held->image))
		return true;
	bool is_unfinished = digest_eq(&channel->tagged, &held->replaces);

	fail(err, FAULT_REJECTED, "%s names %s, but record %" PRIu64 " released %s: %s",
	     channel->name,
	     digest_is_set(&channel->tagged) ? digest_name(&channel->tagged).text : "nothing",
	     held->sequence, digest_name(&held->image).text,
	     is_unfinished ? "that release did not finish, or the tag was moved back by hand"
			   : "the tag was moved by hand");
	err->reason = is_unfinished ? "unfinished" : "tag_moved";
	return fail_hint(err, "promote the image that the channel should hold");
}
