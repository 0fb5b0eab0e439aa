/*
 * Archives as lists of tree entries. A tar is decompressed once into the store and its files are
 * read in place from then on; a zip's files are packed into one blob. Both are cached.
 */
#pragma once

#include "base/store/store.h"
#include "oci/tree/tree.h"

#define UNPACK_MAX_SIZE (32 * GIB)

struct unpack_source {
	struct digest blob;    /* in the store */
	uint64_t offset, size; /* the archive's place within it */
	uint64_t max_size;     /* once expanded; zero means UNPACK_MAX_SIZE */
	bool is_layer;	       /* keep whiteouts and leave out devices, rather than refuse them */
};

struct unpacked {
	/* In the archive's order, with normalised paths and no origin. "/" may be among them. */
	struct entries entries;
	struct blob tar; /* the uncompressed tar; unset for a zip */
};

/*
 * Fails with FAULT_INPUT, naming the entry, on one that climbs out, is a device, socket, sparse
 * file or whiteout, links to a file not seen yet, or expands past the limit. Thread-safe.
 *
 * A layer may link to a file of a lower one. That entry has no digest, and its `hardlink` is the
 * path.
 */
MUST_CHECK bool unpack(struct arena *arena, const struct store *store,
		       const struct unpack_source *source, struct unpacked *out, struct error *err);
