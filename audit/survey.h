/* The packages of an image that has no SBOM, from the records that their installers left. */
#pragma once

#include "base/store/store.h"
#include "sbom/inventory.h"

/* Reads dpkg's database, Python's dist-info folders and node_modules into @inventory. */
MUST_CHECK bool survey_tree(struct arena *arena, struct tree *tree, const struct store *store,
			    struct inventory *inventory, struct error *err);

/* The purl of a package that is known only by ecosystem, name and version. */
const char *plain_purl(struct arena *arena, const struct component *component);
