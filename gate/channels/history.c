#include "gate/channels/history.h"

#include "base/memory/map.h"
#include "gate/channels/anchor.h"
#include "gate/channels/packs.h"

/* Maps by the digest of a statement. */
struct reading {
	struct arena *arena;
	struct channel *channel;
	struct map found;   /* to a struct record */
	struct map trusted; /* to a struct release_record */
	struct map named;   /* by a later record */
	size_t accepted_gaps;
};

static bool trust(struct reading *reading, const struct record *found, const struct signer *signer,
		  struct error *err)
{
	struct release_record *record = arena_new(reading->arena, struct release_record);

	*record = (struct release_record){ .id = digest_of(found->statement), .signer = signer };
	if (map_get_str(&reading->trusted, digest_bytes(&record->id)))
		return true;
	AUTO_JSON predicate = record_predicate(found);

	if (!release_record_parse(reading->arena, predicate, record, err))
		return fail_within(err, "record %s", digest_name(&record->id).text);
	if (signer)
		record->time =
			signer_date(signer, (struct timespec){ .tv_sec = record->time }).tv_sec;
	map_put_str(reading->arena, &reading->trusted, digest_bytes(&record->id), record);
	vec_push(reading->arena, &reading->channel->records, record);
	return true;
}

/* A trusted record vouches for the one that it names, so a retired key's records stay good. */
static bool follow(struct reading *reading, const struct digest *id, struct digests *absent,
		   struct error *err)
{
	const struct record *found = map_get_str(&reading->found, digest_bytes(id));

	map_put_str(reading->arena, &reading->named, digest_bytes(id), id);
	if (!found && digest_is_set(id) && !digests_contain(absent, id))
		vec_push(reading->arena, absent, *id);
	return !found || trust(reading, found, NULL, err);
}

static bool is_excused(const struct channel *channel, const struct digest *id)
{
	vec_each (record, &channel->records)
		if (digests_contain(&(*record)->missing, id))
			return true;
	return false;
}

static bool follow_links(struct reading *reading, struct error *err)
{
	struct channel *channel = reading->channel;
	struct digests absent = { 0 };

	for (size_t i = 0; i < channel->records.len; i++) { /* it grows */
		const struct release_record *record = channel->records.items[i];

		if (!follow(reading, &record->previous, &absent, err))
			return false;
		vec_each (id, &record->abandons)
			if (!follow(reading, id, &absent, err))
				return false;
	}
	vec_each (id, &absent)
		if (is_excused(channel, id))
			reading->accepted_gaps++;
		else
			vec_push(reading->arena, &channel->missing, *id);
	return true;
}

/* As opposed to an untrusted signer's intact record, which anyone who can push may add. */
static bool is_damaged(const struct reading *reading, const struct attestation_set *set,
		       const struct attestation *attestation)
{
	const struct record *record = attestation->record;
	struct digest id = digest_of(record->statement);

	if (map_get_str(&reading->trusted, digest_bytes(&id)))
		return false;
	if (attestation->signers[ROLE_RELEASE] && record_is_about(record, &set->subject))
		return true; /* in a format that this version does not know */
	return attestation_damage(reading->arena, attestation);
}

/*
 * No later record names the newest, so its alteration leaves no gap; but it may be a deprecation.
 * A gap that was accepted by the hash of the lost statement accounts for one damaged record.
 */
static void find_damage(struct reading *reading, const struct attestation_set *set)
{
	struct channel *channel = reading->channel;
	struct digests damaged = { 0 };

	vec_each (attestation, &set->attestations)
		if (is_damaged(reading, set, attestation))
			vec_push(reading->arena, &damaged,
				 attestation->record->manifest.blob.digest);
	if (damaged.len <= reading->accepted_gaps)
		return;
	vec_each (manifest, &damaged)
		if (!is_excused(channel, manifest))
			vec_push(reading->arena, &channel->missing, *manifest);
}

static int newest_first(const void *left, const void *right)
{
	const struct release_record *a = *(struct release_record *const *)left;
	const struct release_record *b = *(struct release_record *const *)right;

	return COMPARE(b->sequence, a->sequence)
		       ?: COMPARE(b->time, a->time)
				  ?: memcmp(&a->id, &b->id, sizeof(a->id));
}

/* Across a gap, the line goes on from the newest record that is older. */
static struct release_record *before(const struct reading *reading,
				     const struct release_record *record)
{
	struct release_record *previous =
		map_get_str(&reading->trusted, digest_bytes(&record->previous));

	if (previous || !digest_is_set(&record->previous))
		return previous && previous->sequence < record->sequence ? previous : NULL;
	vec_each (older, &reading->channel->records)
		if ((*older)->sequence < record->sequence)
			return *older;
	return NULL;
}

static const struct release_record *held_at(const struct reading *reading,
					    const struct release_record *record)
{
	while (record && record->action == RELEASE_DEPRECATE)
		record = before(reading, record);
	return record;
}

/* Of a fork's ends, the one that the tag agrees with; otherwise the newest. */
static struct release_record *choose_end(struct reading *reading)
{
	struct channel *channel = reading->channel;
	struct release_record *newest = NULL, *agreed = NULL;

	vec_each (record, &channel->records) {
		if (map_get_str(&reading->named, digest_bytes(&(*record)->id)))
			continue;
		vec_push(reading->arena, &channel->ends, (*record)->id);
		const struct release_record *held = held_at(reading, *record);

		newest = newest ?: *record;
		if (!agreed && held && digest_eq(&held->image, &channel->tagged))
			agreed = *record;
	}
	/* A gap also leaves two ends, and must not let the tag pick the older. */
	return agreed && !channel->missing.len ? agreed : newest;
}

static void trace_line(struct reading *reading)
{
	struct channel *channel = reading->channel;

	vec_sort(&channel->records, newest_first);
	vec_each (record, &channel->records)
		(*record)->lost_race = true;
	struct release_record *end = choose_end(reading);

	channel->held = held_at(reading, end);
	for (struct release_record *record = end; record; record = before(reading, record)) {
		record->lost_race = false;
		vec_push(reading->arena, &channel->line, record);
	}
}

bool history_read(struct arena *arena, struct channel *channel, struct error *err)
{
	struct anchor anchor = anchor_make(arena, channel->name);
	const struct digest *subject = &anchor.descriptor.blob.digest;
	struct reading reading = { .arena = arena, .channel = channel };
	struct repository *source =
		channel->packs ? packs_view(channel->packs) : channel->repository;
	struct attestation_set set;

	if (!attestations_open(arena, source, channel->policy, subject, &set, err))
		return false;
	vec_each (attestation, &set.attestations) {
		const struct record *record = attestation->record;

		if (!streq(record->predicate_type, PREDICATE_RELEASE))
			continue;
		const struct signer *signer = record_is_about(record, subject)
						      ? attestation->signers[ROLE_RELEASE]
						      : NULL;
		struct digest *id = arena_new(arena, struct digest);

		*id = digest_of(record->statement);
		map_put_str(arena, &reading.found, digest_bytes(id), record);
		if (signer && !trust(&reading, record, signer, err))
			return false;
	}
	if (!follow_links(&reading, err))
		return false;
	find_damage(&reading, &set);
	channel->untrusted = reading.found.used - channel->records.len;
	trace_line(&reading);
	return true;
}
