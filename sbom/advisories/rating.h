/* How bad an OSV record says that a vulnerability is. */
#pragma once

#include "sbom/advisories/scan_result.h"

/* Sets the severity, score and `rated_by` of @finding, which has its names already. */
void rating_apply(const cJSON *record, const cJSON *affected, bool is_distribution,
		  struct finding *finding);
