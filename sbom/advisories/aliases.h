/* One vulnerability is published under several names, and one advisory may cover several. */
#pragma once

#include "sbom/advisories/scan_result.h"
#include "sbom/packages/table.h"

/* The distinct CVE ids among a finding's names, sorted. "UBUNTU-CVE-…" stands for its CVE. */
struct strings finding_cves(struct arena *arena, const struct finding *finding);
bool finding_has_name(const struct finding *finding, const char *name);

/*
 * Appends one finding for each vulnerability in @matches, the records that matched one package.
 * Records that share a name merge, and keep the worst rating of the highest rank. An advisory for
 * several CVEs does not join them: it becomes an alias of each if all are found anyway, and else
 * stands alone.
 */
void aliases_merge(struct arena *arena, struct findings *matches, version_order *order,
		   struct findings *out);
