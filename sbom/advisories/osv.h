/* What one OSV record says of one package (OSV schema 1.7). */
#pragma once

#include "sbom/advisories/scan_result.h"
#include "sbom/inventory.h"

/* OSV's name for the component's ecosystem, such as "Debian:12"; NULL if imgbuild matches none. */
const char *osv_ecosystem(struct arena *arena, const struct inventory *inventory,
			  const struct component *component);
struct exposure {
	bool affected;
	const char *fixed; /* the nearest later version that is not, or NULL; the record's memory */
};

/* Matches @version against one entry of "affected". Fails with FAULT_INPUT on a malformed range. */
MUST_CHECK bool osv_evaluate(const cJSON *affected, const char *purl_type, const char *version,
			     struct exposure *out, struct error *err);

/* Sets the severity and score: from a CVSS 3 vector, or else from the record's own rating. */
void osv_rate(const cJSON *record, const cJSON *affected, struct finding *finding);
