/* Findings and coverage as tables, for `scan` and `diff`. */
#pragma once

#include "cli/report/table.h"
#include "sbom/advisories/scan_result.h"

/* The rows are in the tone of their severity, or all good if @are_gone. */
struct table findings_table(struct arena *arena, const char *title, const struct findings *findings,
			    bool are_gone);
struct table ecosystems_table(struct arena *arena, const struct scan_result *result);
/* A row for each reason. */
struct table gaps_table(struct arena *arena, const struct coverage_gaps *gaps);
/* "1200 advisories up to 2026-03-09 (sha256:…)" */
const char *database_text(struct arena *arena, const struct database_facts *database);
