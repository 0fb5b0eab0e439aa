/* What stands in an SBOM's version field, which tools that read manifests fill with anything. */
#pragma once

#include "sbom/packages/table.h"

struct stated_version {
	const char *text; /* NULL for a placeholder, such as "UNKNOWN" */
	bool is_range;	  /* or a tag or an address: whatever names no one release */
};

/* @text may be NULL. A requirement that allows one version, "==1.2", is that version. */
struct stated_version stated_version_parse(struct arena *arena, const struct package_type *type,
					   const char *text);
