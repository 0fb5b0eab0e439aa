/* A scan as a SARIF 2.1.0 log, with what GitHub's code scanning needs of one. */
#pragma once

#include "sbom/advisories/scan_result.h"

/* GitHub refuses a run with more. */
#define SARIF_MOST_RESULTS 25000

/* Every result is placed in @artifact, a path or an image's name. Gaps become notifications. */
cJSON *sarif_of_scan(const struct scan_result *result, const char *artifact);
