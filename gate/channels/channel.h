/*
 * A channel: a tag in a registry, and the signed history that says what the tag must name.
 *
 * The history's records are referrers of an anchor, a manifest whose digest follows from the
 * channel's name. Each names the one before it by hash. A registry cannot compare and swap, so
 * two writers may fork the chain; the tag then says which of them won, and the next record names
 * both. docs/guides/releasing.md describes the format.
 */
#pragma once

#include "gate/attestations.h"
#include "mirrors/registry/registry.h"

#define PREDICATE_RELEASE "urn:imgbuild:release:v1"

enum release_action {
	RELEASE_PROMOTE,
	RELEASE_ROLLBACK,
	RELEASE_DEPRECATE,
	RELEASE_ACTIONS
};

const char *release_action_name(enum release_action action);

bool digests_contain(const struct digests *digests, const struct digest *digest);

struct release_record {
	enum release_action action;
	struct digest image;
	const char *reason; /* or NULL */
	int64_t time;
	int64_t deprecated_from; /* for RELEASE_DEPRECATE */

	/* channel_append() fills in the rest. */
	uint64_t sequence;
	struct digest replaces;	 /* what the tag named when it was written, or unset */
	struct digest previous;	 /* unset in the first */
	struct digests abandons; /* the other ends of a fork */
	struct digests missing;	 /* records that its signer knew to be gone */

	/* These come from reading. */
	struct digest id;	     /* of the statement */
	const struct signer *signer; /* NULL for a retired key that a later record vouches for */
	bool lost_race;		     /* it is on a side of a fork that the channel did not take */
};

cJSON *release_record_to_json(const struct release_record *record);
MUST_CHECK bool release_record_parse(struct arena *arena, const cJSON *json,
				     struct release_record *out, struct error *err);

struct release_records {
	VEC_OF(struct release_record *);
};

struct channel {
	struct repository *repository;
	const struct policy *policy;
	const char *name; /* "HOST/PATH:TAG" */
	const char *tag;
	struct packs *packs; /* through which the history is read, or NULL */

	struct digest tagged;		   /* what the tag names, or unset */
	struct release_records records;	   /* all that can be trusted, newest first */
	struct release_records line;	   /* those of them in effect, newest first */
	const struct release_record *held; /* the line's last promotion or rollback, or NULL */
	struct digests ends;		   /* records that no other names: one, unless it forked */
	struct digests missing;	  /* named by a record but not found, or altered; not excused */
	size_t untrusted;	  /* records that no release key stands behind */
	struct digests platforms; /* of the held image, once they were needed */
};

/* Opens the registry that @name, "HOST/PATH:TAG", is in, and reads the channel. */
MUST_CHECK bool channel_open(struct arena *arena, const struct registry_settings *settings,
			     const char *name, const struct policy *policy, struct channel *out,
			     struct error *err);
MUST_CHECK bool channel_read(struct arena *arena, struct repository *repository, const char *tag,
			     const struct policy *policy, struct channel *out, struct error *err);
/* Reads the tag and the history again. */
MUST_CHECK bool channel_refresh(struct arena *arena, struct channel *channel, struct error *err);
/* The same from each record's own manifest, so that one which only a pack still holds is noticed.
 */
MUST_CHECK bool channel_audit(struct arena *arena, struct channel *channel, struct error *err);
/* Chains @record to the history, signs and attaches it, and reads the channel again. */
MUST_CHECK bool channel_append(struct arena *arena, struct channel *channel,
			       const struct store *store, const struct key *key,
			       struct release_record *record, struct error *err);

/* Both fail with FAULT_REJECTED: on a gap in the chain; on that, no history or a stray tag. */
MUST_CHECK bool channel_require_whole(const struct channel *channel, struct error *err);
MUST_CHECK bool channel_require_sound(const struct channel *channel, struct error *err);
