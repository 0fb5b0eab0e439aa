/* Lists of entries as store records: how unpacked archives and finished operations are cached. */
#pragma once

#include "base/store/store.h"
#include "oci/tree/tree.h"

MUST_CHECK bool listing_save(const struct store *store, const struct digest *key,
			     const struct entries *entries, struct error *err);
/* False unless the record and every blob that it needs are whole. Keeps the saved order. */
bool listing_load(struct arena *arena, const struct store *store, const struct digest *key,
		  struct entries *out);

MUST_CHECK bool tree_save(const struct store *store, const struct digest *key,
			  const struct tree *tree, struct error *err);
/* NULL unless listing_load() would succeed. */
struct tree *tree_load(struct arena *arena, const struct store *store, const struct digest *key);
