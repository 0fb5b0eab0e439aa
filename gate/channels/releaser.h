/* Who changes a channel, and the steps that every kind of change shares. */
#pragma once

#include "gate/channels/channel.h"
#include "gate/verification.h"

/* How often a write is repeated while other releases get in its way. */
#define RELEASE_MAX_ROUNDS 5

struct releaser {
	struct verify_options options;
	const struct key *key; /* which must be one of the policy's release keys */
	const struct store *store;
	struct reporter *reporter;
	const char *reason; /* for the record; only a deprecation needs one */
	bool accept_gap;    /* go on from a broken chain, and record what is missing */
	bool dry_run;	    /* decide, but write nothing */
};

/* Fails with FAULT_REJECTED unless the policy may trust the key to release. */
MUST_CHECK bool releaser_require_key(const struct releaser *releaser, struct error *err);
/* Packs only save requests, so a failure is only a warning. */
void releaser_pack_history(const struct releaser *releaser, const struct channel *channel);
