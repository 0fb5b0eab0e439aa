/* A channel's anchor: the manifest, named by the channel alone, that its records refer to. */
#pragma once

#include "oci/image/repository.h"

/* Every anchor refers to one root, by which channels are listed. Its tag spares it clean-ups. */
#define ROOT_TAG "imgbuild.channels"

struct anchor {
	struct descriptor descriptor;
	struct str text;
};

/* With a NULL @channel, the root. */
struct anchor anchor_make(struct arena *arena, const char *channel);
/* Writes it, and the root that lists it. */
MUST_CHECK bool anchor_write(struct arena *arena, struct repository *to, const struct store *store,
			     const struct anchor *anchor, struct error *err);

/* The full names of the channels that @repository says it has, as their writers spelt them. */
MUST_CHECK bool anchor_list_channels(struct arena *arena, struct repository *repository,
				     struct strings *names, struct error *err);
