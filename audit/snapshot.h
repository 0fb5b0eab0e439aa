/* One version of something to audit: an image, an SBOM or a lock. Nothing in it is verified. */
#pragma once

#include "builder/lock/lock.h"
#include "oci/image/image.h"
#include "provenance/evidence.h"
#include "sbom/inventory.h"

struct snapshot {
	const char *label; /* as the user named it */
	struct inventory inventory;
	bool is_lock;
	struct platforms locked_platforms;	/* all of a lock's */
	const struct platform *locked_platform; /* the one that the inventory is of */

	/* The rest is for an image. */
	const struct manifest *manifest;
	struct image image;
	struct records records; /* of the manifest */
	bool has_sbom;
	struct tree *tree;  /* after snapshot_read_files(); its origins are the layers */
	struct map origins; /* likewise; from each path to its origin, if that was recorded */
};

/* Takes the packages from the image's SBOM, if it has one. */
MUST_CHECK bool snapshot_of_image(struct arena *arena, const char *label, const struct image *image,
				  const struct manifest *manifest, struct snapshot *out,
				  struct error *err);
/* Reads an SBOM, or the pins for @platform of a lock. NULL means its only one, else the host's. */
MUST_CHECK bool snapshot_of_file(struct arena *arena, const char *path,
				 const struct platform *platform, struct snapshot *out,
				 struct error *err);

/* Fetches an image's layers, unless that is done already. */
MUST_CHECK bool snapshot_read_files(struct arena *arena, struct snapshot *snapshot,
				    const struct store *store, unsigned jobs, struct error *err);
/* For an image without an SBOM, takes the packages from their own records among its files. */
MUST_CHECK bool snapshot_find_packages(struct arena *arena, struct snapshot *snapshot,
				       const struct store *store, unsigned jobs, struct error *err);

/* The predicate of the first record of that type, for the caller to release; or NULL. */
cJSON *snapshot_predicate(const struct snapshot *snapshot, const char *type);
const char *snapshot_name(const struct snapshot *snapshot);
/* Of the compressed layers; zero unless it is an image. */
uint64_t snapshot_packed_size(const struct snapshot *snapshot);
