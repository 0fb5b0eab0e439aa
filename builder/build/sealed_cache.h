/* Attestations that were sealed before, so that an unchanged build need not store them again. */
#pragma once

#include "provenance/evidence.h"

/* One statement, by all that it says. */
struct statement_identity {
	const char *name; /* of the subject */
	const struct descriptor *subject;
	const char *type;
	struct digest predicate; /* any digest that decides it */
};

/* False for a signer outside this process, which must be asked each time: it may now refuse. */
bool sealed_cache_key(const struct statement_identity *statement, const struct key *key,
		      struct digest *out);

/* False unless the store still has all of it. */
bool sealed_cache_load(struct arena *arena, const struct store *store, const struct digest *key,
		       struct sealed_record *out);
MUST_CHECK bool sealed_cache_save(const struct store *store, const struct digest *key,
				  const struct sealed_record *record, struct error *err);
