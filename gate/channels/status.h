/* Whether an image is deprecated, and whether it is a channel's current one. */
#pragma once

#include "gate/channels/channel.h"
#include "gate/verification.h"

#define PREDICATE_DEPRECATION "urn:imgbuild:deprecation:v1"

/* The gate warns before `from`, and rejects from then on. */
struct deprecation {
	const char *reason;
	int64_t from;
};

/* The earliest of @first, which may be NULL, and those in @set that a release key signed. */
const struct deprecation *deprecation_find(struct arena *arena, const struct attestation_set *set,
					   const struct deprecation *first);
/* "deprecated since DATE: REASON", or "to be deprecated from DATE: REASON". */
const char *deprecation_text(struct arena *arena, const struct deprecation *deprecation,
			     int64_t now);
/* The same as the history has it, from which a registry cannot withhold it unnoticed. */
const struct deprecation *channel_deprecation(struct arena *arena, const struct channel *channel,
					      const struct digest *image);

/*
 * Says whether @image is the current one of the channel @name, or one platform of it, by a sound
 * history that does not deprecate it. Fails only if that cannot be told.
 */
MUST_CHECK bool channel_judge(struct arena *arena, const struct registry_settings *settings,
			      const char *name, const struct policy *policy,
			      const struct image *image, int64_t now, bool *passed,
			      const char **detail, struct error *err);

/* The same for a channel that is open, failing with FAULT_REJECTED. */
MUST_CHECK bool channel_require_current(struct arena *arena, struct channel *channel,
					const struct digest *digest, int64_t now,
					struct error *err);

/* Fails with FAULT_REJECTED if that deprecation has begun. */
MUST_CHECK bool channel_require_not_deprecated(struct arena *arena, const struct channel *channel,
					       const struct digest *image, int64_t now,
					       struct error *err);

MUST_CHECK bool channel_read_image(struct arena *arena, const struct channel *channel,
				   const struct digest *digest, struct image *out,
				   struct error *err);
/* Turns a rejection in @err into a sentence. False for any other fault, which stays. */
MUST_CHECK bool channel_take_refusal(struct arena *arena, const char **out, struct error *err);
