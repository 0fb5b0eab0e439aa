/* Unpacked roots, kept in the store as roots/HEX/rootfs under their manifest's digest. */
#pragma once

#include "base/store/store.h"
#include "oci/tree/tree.h"

struct cached_root {
	const char *path;
	bool was_cached;
	int lock; /* shared, on roots/HEX, so that trimming the cache spares it; start with -1 */
};

/*
 * Materializes @tree unless it is there already. As with blobs, a root in which any file's size or
 * time has changed is made again. Setting owners needs root, if only of a user namespace.
 */
MUST_CHECK bool cached_root_open(struct arena *arena, const struct store *store,
				 const struct digest *manifest, const struct tree *tree,
				 unsigned jobs, struct cached_root *out, struct error *err);
void cached_root_release(struct cached_root *root);
