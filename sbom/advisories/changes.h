/* What differs between the findings of two scans. */
#pragma once

#include "sbom/advisories/scan_result.h"

/* The findings in @findings that @other has under none of their names, for the same source. */
struct findings findings_missing_from(struct arena *arena, const struct findings *findings,
				      const struct findings *other);
/*
 * The findings of @before that are gone from @after, the scan of @inventory, and not merely
 * because it could not see or match the package.
 */
struct findings findings_fixed(struct arena *arena, const struct scan_result *before,
			       const struct scan_result *after, const struct inventory *inventory);
