/*
 * Records that other machines made, and ours for them: the store's second back end.
 *
 * A record from there is never saved as the store's own, so that every build that relies on one
 * says so. All functions are thread-safe, and do nothing for a store that has no remote.
 */
#pragma once

#include "base/store/store.h"

/* They wait on the network, so this is not the core count. */
#define REMOTE_LOOKUPS_AT_ONCE 8

struct remote_record {
	const char *label; /* for people: "run fonts" */
	struct digest key;
	struct str body;
	struct digests blobs; /* that the body names */
	bool are_compressed;  /* those blobs, already */
	struct digest about;  /* if set, it is of use only beside a record that names this blob */
};

/* A range of a blob that was read for what it says, as a package database is. */
struct excerpt {
	struct digest source;
	uint64_t offset;
	struct blob content;
};

struct store_remote {
	/* Puts the body in the store, and defers the blobs that it names. A fault is a miss. */
	bool (*load)(struct store_remote *self, const char *label, const struct digest *key,
		     struct blob *body);
	/* Keeps a record, to be published if the build succeeds. */
	void (*offer)(struct store_remote *self, const struct remote_record *record);
	/* Excerpts travel with a record, so that its readers need not fetch their sources. */
	void (*note_excerpt)(struct store_remote *self, const struct excerpt *excerpt);
	_Atomic size_t hits;
};

bool store_load_remote(struct arena *arena, const struct store *store, const char *label,
		       const struct digest *key, struct str *body);
void store_offer(const struct store *store, const struct remote_record *record);
void store_note_excerpt(const struct store *store, const struct excerpt *excerpt);
/* Work during which this grew may rest on a remote record, and is not the store's own either. */
size_t store_remote_hits(const struct store *store);
