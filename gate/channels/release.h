/* The life of an image in a channel: what the gate asks about it, and the steps that change it. */
#pragma once

#include "gate/channels/channel.h"
#include "gate/channels/releaser.h"
#include "gate/channels/status.h"
#include "gate/verify.h"
#include "oci/image/transfer.h"
#include "provenance/scores/change.h"
#include "sbom/diff.h"

/* An image that a channel has held, as the policy sees it now. */
struct release {
	struct digest digest;
	const char *refusal; /* NULL if it passes */
	struct image image;  /* only if it passes */
	struct strings warnings;
};

struct releases {
	VEC_OF(struct release);
};

/* Leaves aside the policy's demand for a channel's current image, or nothing could roll back. */
MUST_CHECK bool release_qualify(struct arena *arena, const struct channel *channel,
				const struct verify_options *options, const struct digest *digest,
				struct release *out, struct error *err);
/*
 * Every image that the channel has held, once each and newest first, judged by the whole policy.
 * One that a history already refuses, as deprecated or not current, is not read.
 */
MUST_CHECK bool channel_releases(struct arena *arena, const struct channel *channel,
				 const struct verify_options *options, struct releases *out,
				 struct error *err);

/* Fails with FAULT_REJECTED unless @image, wherever it lies, may be in @channel now. */
MUST_CHECK bool release_require_fit(struct arena *arena, const struct channel *channel,
				    const struct verify_options *options, const struct image *image,
				    struct strings *warnings, struct error *err);

/* False for a record after which the tag is known not to have moved. @index is in the line. */
bool channel_took_effect(const struct channel *channel, size_t index);

struct platform_changes {
	const char *platform;
	struct package_changes packages;
};

struct platform_scores {
	const char *platform;
	struct score_changes scores;
};

struct release_outcome {
	struct digest from, to; /* the first is unset in a new channel */
	uint64_t sequence;	/* of the record that puts `to` in the channel; zero in a dry run */
	VEC(struct platform_changes) changes; /* where both images have a signed SBOM */
	VEC(struct platform_scores) scores;   /* where either has a signed score */
};

/*
 * Both succeed only if the channel names the image afterwards, and may be repeated after an
 * interruption. Losing a race is FAULT_UNAVAILABLE with the reason "race".
 */
MUST_CHECK bool release_promote(struct arena *arena, const struct releaser *releaser,
				const struct image *image, struct channel *channel,
				struct release_outcome *out, struct error *err);
/* Returns to the last image that still passes and was not itself rolled back. */
MUST_CHECK bool release_roll_back(struct arena *arena, const struct releaser *releaser,
				  struct channel *channel, struct release_outcome *out,
				  struct error *err);

/*
 * Marks @image and each of its platforms, and tells the repository's @channels that held it.
 * @named_tag, unless it is NULL, is the tag by which the image was found.
 */
MUST_CHECK bool release_deprecate(struct arena *arena, const struct releaser *releaser,
				  const struct image *image, const char *named_tag, int64_t from,
				  struct strings *channels, struct error *err);
