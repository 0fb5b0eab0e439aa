/* Where a container may write: scratch under one quota, and the folders that the caller keeps. */
#pragma once

#include "runtime/run/container.h"

struct container_mounts {
	const char *scratch; /* a tmpfs, once it is mounted */
	struct binds binds;
};

/* Adds what a container engine would: mount points, and an /etc/hosts that knows localhost. */
MUST_CHECK bool container_mounts_set_up(struct tree *tree, const struct bundle *bundle,
					struct error *err);

/* Each writable folder starts with what the image has there. */
MUST_CHECK bool container_mounts_open(struct arena *arena, const struct container *container,
				      const struct bundle *bundle, struct container_mounts *out,
				      struct error *err);
void container_mounts_release(struct container_mounts *mounts);
