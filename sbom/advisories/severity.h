/* How bad an advisory is, by its own rating or by its CVSS vector. */
#pragma once

#include "base/error.h"

/* In rising order. As a threshold, "unknown" therefore takes in every finding. */
enum severity {
	SEVERITY_UNKNOWN,
	SEVERITY_NONE, /* a score of 0.0 */
	SEVERITY_LOW,
	SEVERITY_MEDIUM,
	SEVERITY_HIGH,
	SEVERITY_CRITICAL,
	SEVERITIES
};

const char *severity_name(enum severity severity);
/* Takes those names in any case, and the ratings that databases use. Fails with FAULT_INPUT. */
MUST_CHECK bool severity_parse(const char *text, enum severity *out, struct error *err);

/* By the bands of CVSS 3 and 4. A negative score is unknown. */
enum severity severity_of_score(int tenths);
