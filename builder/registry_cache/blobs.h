/* The store's blobs on their way to and from a cache in a registry. All is thread-safe. */
#pragma once

#include "builder/registry_cache/entry.h"

/* Puts the compressed form of @plain in the store. */
MUST_CHECK bool shipped_blob_make(const struct store *store, const struct digest *plain,
				  bool is_compressed, struct shipped_blob *out, struct error *err);
/* Puts the plain form in the store, checked against its digest. */
MUST_CHECK bool shipped_blob_fetch(struct repository *from, const struct store *store,
				   const struct shipped_blob *blob, struct error *err);
