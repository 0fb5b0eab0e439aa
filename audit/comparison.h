/* All that differs between two snapshots. */
#pragma once

#include "audit/settings.h"
#include "audit/snapshot.h"
#include "oci/tree/diff.h"
#include "provenance/scores/change.h"
#include "sbom/advisories/scan.h"
#include "sbom/diff.h"

struct owned_change {
	/* In the newer image, if the file is there. NULL if none was recorded. */
	const struct origin *origin;
	struct file_change file;
};

struct comparison {
	struct snapshot *from, *to;
	struct package_changes packages;
	size_t unlockable; /* packages left out because a lock cannot list them */

	/* Of two images. */
	struct setting_changes config, contract;
	struct score_changes scores;
	bool layers_differ;
	uint64_t download; /* bytes in the layers that only the newer image has */

	bool has_files;
	VEC(struct owned_change) files; /* by origin, then path */

	bool has_advisories;
	struct scan_result after;
	struct findings fixed, introduced;
};

MUST_CHECK bool comparison_begin(struct arena *arena, struct snapshot *from, struct snapshot *to,
				 struct comparison *out, struct error *err);
/* Only for two images. */
MUST_CHECK bool comparison_add_files(struct arena *arena, struct comparison *comparison,
				     const struct store *store, unsigned jobs, struct error *err);
MUST_CHECK bool comparison_add_advisories(struct arena *arena, struct comparison *comparison,
					  const struct scan_options *options, struct error *err);

/* The platform that was compared, if either side has others; or NULL. */
const char *comparison_sole_platform(const struct comparison *comparison);
bool comparison_is_empty(const struct comparison *comparison);
int64_t file_change_growth(const struct file_change *change);
cJSON *comparison_to_json(const struct comparison *comparison);
