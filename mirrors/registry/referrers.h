/*
 * Finding referrers in a registry.
 *
 * One that lacks the referrers API keeps them in an index under the tag sha256-HEX. Nothing
 * makes updating that index atomic, so each record also gets a tag of its own,
 * sha256-HEX.record-ID. A registry may gain the API later, or answer for it without indexing
 * anything, so readers take the union of all three.
 */
#pragma once

#include "base/memory/map.h"
#include "mirrors/registry/exchange.h"

/* The repository's operation. */
bool registry_referrers(struct arena *arena, struct repository *self, const struct digest *subject,
			struct descriptors *out, struct error *err);

const char *referrers_index_tag(struct arena *arena, const struct digest *subject);
const char *referrers_record_tag(struct arena *arena, const struct digest *subject,
				 const struct digest *record);

/* The referrers of one subject, each once. Set the first three members, and add from each place. */
struct listing {
	struct arena *arena;
	struct registry *registry;
	const struct digest *subject;

	struct descriptors found;
	struct map digests, tags;
	bool has_api;
	enum {
		INDEX_ABSENT,
		INDEX_PRESENT,
		INDEX_DISPLACED, /* its tag holds something else */
	} index;
	const char *dangling; /* a record's tag that is listed but cannot be read, or NULL */
};

MUST_CHECK bool listing_add(struct listing *listing, const struct descriptor *referrer,
			    struct error *err);
MUST_CHECK bool listing_add_from_api(struct listing *listing, struct error *err);
MUST_CHECK bool listing_add_from_index(struct listing *listing, struct error *err);
MUST_CHECK bool listing_add_from_tags(struct listing *listing, struct error *err);
bool listing_has(const struct listing *listing, const struct descriptor *referrer);
