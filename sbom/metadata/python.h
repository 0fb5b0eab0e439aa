/* Core metadata: a wheel's METADATA and WHEEL, and an sdist's PKG-INFO. */
#pragma once

#include "base/text/str.h"
#include "sbom/inventory.h"

/* Every value of the header @name, in any case, with folded lines joined. */
struct strings metadata_values(struct arena *arena, struct str text, const char *name);
/* The first, or NULL if it is absent, empty or "UNKNOWN". */
const char *metadata_value(struct arena *arena, struct str text, const char *name);

/* Fills in the supplier, home page, summary and licence. */
void metadata_describe(struct arena *arena, struct str text, struct component *component);

/* PEP 503: lower case, with one "-" for each run of "-", "_" and ".". */
const char *python_name(struct arena *arena, struct str name);
