/* The folders that a container may write to: scratch under one quota, and those the caller keeps.
 */
#pragma once

#include "runtime/container.h"

struct container_mounts {
	const char *scratch; /* a tmpfs, once it is mounted */
	struct binds binds;
};

/* Adds to @tree the mount points that an image from another tool may lack. */
MUST_CHECK bool container_mounts_add_points(struct tree *tree, const struct manifest *manifest,
					    const struct contract *contract, struct error *err);

/* Each writable folder starts with what the image has there. */
MUST_CHECK bool container_mounts_open(struct arena *arena, const struct container *container,
				      const struct bundle *bundle, struct container_mounts *out,
				      struct error *err);
void container_mounts_release(struct container_mounts *mounts);
