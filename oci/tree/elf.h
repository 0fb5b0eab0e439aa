/* What a program or shared library asks of the dynamic loader. */
#pragma once

#include "oci/tree/content.h"

struct linkage {
	const char *loader; /* or NULL */
	struct strings libraries;
};

/* Only 64-bit little-endian ELF files need anything, and only their headers are read. */
MUST_CHECK bool linkage_read(struct arena *arena, const struct store *store,
			     const struct tree_entry *file, struct linkage *out, struct error *err);
