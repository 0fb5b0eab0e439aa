/* Whole images, as a repository holds them. */
#pragma once

#include "oci/image/config.h"
#include "oci/image/platform.h"
#include "oci/image/repository.h"
#include "oci/layers/layer.h"

/* Names a layer's share of the origins, such as "essential" or "python". */
#define ANNOTATION_LAYER "imgbuild.layer"

/* One platform's image. */
struct manifest {
	struct descriptor descriptor;
	const char *platform; /* "linux/amd64" */
	const char *created;  /* or NULL */
	struct strings annotations;
	struct descriptor config_blob;
	struct image_config config;
	struct strings triggers; /* its config's OnBuild */
	struct descriptors layers;
	VEC(struct digest) diff_ids; /* one for each layer */
	const char
		*history; /* the JSON of its config's, if that accounts for each layer; or NULL */
};

struct image {
	struct repository *repository; /* NULL while it is only in the store */
	struct descriptor root;	       /* what the tag names: an index, or the only manifest */
	VEC(struct manifest) manifests;
};

/* Reads the index, manifests and configs that @reference names. See resolve() for its forms. */
MUST_CHECK bool image_read(struct arena *arena, struct repository *repository,
			   const char *reference, struct image *out, struct error *err);

/* Reads the manifest and config for @platform under @root, and no other platform's. */
MUST_CHECK bool image_read_platform(struct arena *arena, struct repository *repository,
				    const struct descriptor *root, const struct platform *platform,
				    struct manifest *out, struct error *err);

/* With a NULL @platform: the only manifest, or else the host's. */
MUST_CHECK bool image_select(const struct image *image, const struct platform *platform,
			     const struct manifest **out, struct error *err);

/*
 * Fetches the layers into the store, checks them against the config and flattens them.
 * Every entry gets @origin, which may be NULL to give each its layer's.
 */
MUST_CHECK bool image_read_tree(struct arena *arena, struct repository *repository,
				const struct manifest *manifest, const struct store *store,
				unsigned jobs, const struct origin *origin, struct tree **out,
				struct error *err);

/* Copies an image that is in the store into @to, children first. It sets no tag. */
MUST_CHECK bool image_write(const struct image *image, const struct store *store,
			    struct repository *to, struct error *err);
