/* What the checks of packages and of vulnerabilities share. */
#pragma once

#include "gate/checks/subject.h"
#include "sbom/advisories/coverage.h"

struct inventories {
	VEC_OF(struct inventory);
};

/* Every SBOM that the builder signed. Without any, or with one unreadable, the check fails. */
bool contents_read(const struct gate_subject *subject, const struct check_results *results,
		   struct inventories *out);
/* Fails with the first of @problems as its detail, and with all as items if there are several. */
struct check *contents_fail(const struct check_results *results, const struct strings *problems);
