/* Matches inventories against a database of advisories. */
#pragma once

#include "sbom/advisories/osv_database.h"
#include "sbom/inventory.h"

struct scan_options {
	struct osv_sources database;
	struct strings waived; /* as waiver_for() takes them */
	int64_t now;
};

/*
 * Fills one result for each of @count settled inventories, reading the database once. Fails with
 * FAULT_INPUT on a package that may have advisories but cannot be matched, unless it is waived.
 * Silence proves nothing about one without a version, or from a database without its ecosystem.
 */
MUST_CHECK bool scan_run(struct arena *arena, const struct scan_options *options,
			 const struct inventory *const *inventories, size_t count,
			 struct scan_result *results, struct error *err);

/* One result for all platforms of an image, listing once a finding that several share. */
struct scan_result scan_results_merge(struct arena *arena, const struct scan_result *results,
				      size_t count);

/* Appends the paths in OSV's export, such as "PyPI/all.zip", that @inventory needs. */
void scan_list_exports(struct arena *arena, const struct scan_options *options,
		       const struct inventory *inventory, struct strings *paths);
