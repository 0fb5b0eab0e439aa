#include "gate/channels/channel.h"

#include "base/memory/map.h"
#include "gate/channels/packs.h"

#include <inttypes.h>

#define MEDIA_ANCHOR "application/vnd.imgbuild.channel.v1"
#define ANNOTATION_CHANNEL "imgbuild.channel"

/* Every anchor refers to one root, by which channels are listed. Its tag spares it clean-ups. */
#define ROOT_TAG "imgbuild.channels"
#define EMPTY_JSON "{}"

struct anchor {
	struct descriptor descriptor;
	struct str text;
};

static struct descriptor describe(const char *media_type, struct str text)
{
	return (struct descriptor){ media_type, { digest_of(text), text.len } };
}

/* With a NULL @channel, the root. These bytes may never change: histories hang from them. */
static struct anchor make_anchor(struct arena *arena, const char *channel)
{
	struct descriptor empty = describe(MEDIA_EMPTY, str_from(EMPTY_JSON)), root = { 0 };
	struct strings annotations = { 0 };

	if (channel) {
		root = make_anchor(arena, NULL).descriptor;
		strings_pushf(arena, &annotations, ANNOTATION_CHANNEL "=%s", channel);
	}
	AUTO_JSON manifest = JSON_OBJECT({ "schemaVersion", json_int(2) },
					 { "mediaType", json_string(MEDIA_MANIFEST) },
					 { "artifactType", json_string(MEDIA_ANCHOR) },
					 { "config", descriptor_to_json(&empty) },
					 { "layers", JSON_ARRAY(descriptor_to_json(&empty)) },
					 { "subject", channel ? descriptor_to_json(&root) : NULL },
					 { "annotations", pairs_to_json(&annotations) });
	struct anchor anchor = { .text = json_print(arena, manifest) };

	anchor.descriptor = describe(MEDIA_MANIFEST, anchor.text);
	anchor.descriptor.artifact_type = channel ? MEDIA_ANCHOR : NULL;
	anchor.descriptor.annotations = annotations;
	return anchor;
}

static bool write_anchor(struct arena *arena, struct repository *to, const struct store *store,
			 const struct anchor *anchor, struct error *err)
{
	struct descriptor empty = { MEDIA_EMPTY };
	struct anchor root = make_anchor(arena, NULL);
	struct descriptor listed = anchor->descriptor;
	struct blob stored;

	return store_put(store, str_from(EMPTY_JSON), &empty.blob, err) &&
	       store_put(store, root.text, &stored, err) &&
	       store_put(store, anchor->text, &stored, err) &&
	       to->ops->write(to, store, &empty, err) &&
	       to->ops->tag(to, store, &root.descriptor, ROOT_TAG, err) &&
	       repository_attach(to, store, &(struct descriptors){ .items = &listed, .len = 1 },
				 &root.descriptor.blob.digest, err);
}

/* Not every registry, nor every tool that rewrites an index, lists a referrer's annotations. */
static bool read_name(struct arena *arena, struct repository *repository,
		      const struct descriptor *anchor, const char **out, struct error *err)
{
	AUTO_JSON manifest = NULL;

	*out = pairs_get(&anchor->annotations, ANNOTATION_CHANNEL);
	if (*out)
		return true;
	if (!repository_read_json(repository, anchor, &manifest, err))
		return false;
	*out = arena_strdup(arena,
			    json_text(json_get(manifest, "annotations"), ANNOTATION_CHANNEL));
	return true;
}

bool channel_list(struct arena *arena, struct repository *repository, struct strings *names,
		  struct error *err)
{
	struct anchor root = make_anchor(arena, NULL);
	struct descriptors anchors = { 0 };

	if (!repository->ops->referrers(arena, repository, &root.descriptor.blob.digest, &anchors,
					err))
		return false;
	vec_each (anchor, &anchors) {
		const char *name;

		if (!read_name(arena, repository, anchor, &name, err))
			return false;
		if (name)
			strings_push(arena, names, name);
	}
	return true;
}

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
		const struct release_record *held = held_at(reading, *record);

		vec_push(reading->arena, &channel->ends, (*record)->id);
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

static bool read_history(struct arena *arena, struct channel *channel, struct error *err)
{
	struct anchor anchor = make_anchor(arena, channel->name);
	const struct digest *subject = &anchor.descriptor.blob.digest;
	struct reading reading = { arena, channel };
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
	channel->strangers = reading.found.used - channel->records.len;
	trace_line(&reading);
	return true;
}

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
	return read_history(arena, channel, err) ||
	       fail_within(err, "the history of %s", channel->name);
}

bool channel_read(struct arena *arena, struct repository *repository, const char *tag,
		  const struct policy *policy, struct channel *out, struct error *err)
{
	const char *name = arena_printf(arena, "%s:%s", repository->name, tag);
	struct anchor anchor = make_anchor(arena, name);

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
	struct anchor anchor = make_anchor(arena, channel->name);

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

	if (!channel->records.len && !write_anchor(arena, channel->repository, store, &anchor, err))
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
				 channel->strangers ? "it has one by a key that the policy lacks"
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
