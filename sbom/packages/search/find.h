/*
 * Finding what is installed in a tree. The result depends only on the tree's paths and bytes, so a
 * build and a reader of the finished image get the same. docs/reference/evidence.md has the rules.
 */
#pragma once

#include "sbom/inventory.h"

enum search_scope {
	SEARCH_DISTRIBUTION, /* only the databases of dpkg, apk and RPM */
	SEARCH_EVERYTHING,
	SEARCH_EVERYTHING_AFRESH, /* without what the store remembers of programs */
};

/*
 * Fills in the distribution, components and gaps of @out. Its distribution may be set beforehand,
 * for a tree that does not name one. What cannot be read is a gap; only the store can fail.
 */
MUST_CHECK bool packages_find(struct arena *arena, const struct store *store,
			      const struct tree *tree, enum search_scope scope,
			      struct inventory *out, struct error *err);

/*
 * The same for SEARCH_EVERYTHING, through a record in the store, which is written but not read if
 * @ignore_cache. A package that is installed in several places comes once. @digest is the tree's
 * entries_digest().
 */
MUST_CHECK bool packages_find_cached(struct arena *arena, const struct store *store,
				     const struct tree *tree, const struct digest *digest,
				     bool ignore_cache, struct inventory *out, struct error *err);
