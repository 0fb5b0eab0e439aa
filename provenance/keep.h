/* What was attested in an output folder outlives the folder, as it would in a registry. */
#pragma once

#include "base/io/staging.h"
#include "base/report.h"
#include "oci/image/image.h"

/*
 * Copies the records about @image from the folder that @staging will replace into its evidence/:
 * evaluations, scans and all else that a build does not write itself. If any of them cannot be
 * read, none is kept, lest a pass outlive the failure that overrode it; a warning says so.
 * Call it last before staging_commit(): until then, whoever would add a record has to wait.
 */
MUST_CHECK bool evidence_keep(struct staging *staging, const struct store *store,
			      const struct image *image, struct reporter *reporter,
			      struct error *err);
