/* Whether one OSV record affects one package (OSV schema 1.7). */
#pragma once

#include "base/json/json.h"
#include "sbom/advisories/subject.h"

enum exposure_kind {
	UNAFFECTED,
	UNDECIDED, /* the record names the package, but no versions that can be compared */
	AFFECTED,
};

struct exposure {
	enum exposure_kind kind;
	const char *fixed; /* the nearest later version that is not, or NULL; the record's memory */
};

/* Matches @package against one entry of "affected". Fails with FAULT_INPUT on a malformed one. */
MUST_CHECK bool osv_evaluate(const cJSON *affected, const struct osv_subject *package,
			     struct exposure *out, struct error *err);

/* Fails with FAULT_INPUT if "withdrawn" is not a time. */
MUST_CHECK bool osv_is_withdrawn(const cJSON *record, bool *out, struct error *err);
/* A list that may be absent or null. Fails with FAULT_INPUT if it is anything else. */
MUST_CHECK bool osv_list(const cJSON *holder, const char *key, const cJSON **out,
			 struct error *err);
