/* Writes the JSON documents that make layers an image. They go into the store. */
#pragma once

#include "oci/image/image.h"

struct composition {
	const char *name;
	const struct platform *platform;
	int64_t created;
	const struct image_config *config;
	enum codec codec;
	const struct layers *layers; /* after layers_write() */
	const struct manifest *base; /* whose layers, which are in the store, come first; or NULL */
};

/* What an OCI manifest calls a layer of @media_type, or NULL if it is not one that we know. */
const char *compose_layer_type(const char *media_type);

/* Adds one platform's config and manifest to @image. */
MUST_CHECK bool compose_manifest(struct arena *arena, const struct store *store,
				 const struct composition *parts, struct image *image,
				 struct error *err);

/* Sets the root of @image: its only manifest, which more tools read, or else an index. */
MUST_CHECK bool compose_root(struct arena *arena, const struct store *store, struct image *image,
			     struct error *err);
