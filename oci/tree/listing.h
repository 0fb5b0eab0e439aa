/*
 * Changes to a tree as bytes, for the store's records. They read alike on every machine, and begin
 * with the blobs that they need, so that a record can be copied to another store.
 */
#pragma once

#include "base/store/store.h"
#include "oci/tree/changes.h"

void listing_encode(const struct tree_changes *changes, struct buf *out);
/* The result borrows from @bytes. False if they are malformed, or of another version. */
bool listing_decode(struct arena *arena, struct str bytes, struct tree_changes *out,
		    struct digests *needed);

MUST_CHECK bool listing_save(const struct store *store, const struct digest *key,
			     const struct tree_changes *changes, struct error *err);
/* False unless the record and every blob that it needs are whole. Keeps the saved order. */
bool listing_load(struct arena *arena, const struct store *store, const struct digest *key,
		  struct tree_changes *out);
