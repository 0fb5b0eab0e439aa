/* The reports of benchmark harnesses, read for their scores. */
#pragma once

#include "provenance/scores/score.h"

struct offered_score {
	struct score score;
	bool is_headline;
};

struct harness_report {
	const char *path;   /* to find the files beside it, or NULL */
	const char *format; /* "Harbor"; NULL if it is of no known harness */
	VEC(struct offered_score) offers;
	const char *doubt; /* why its score may not be of the whole benchmark, or NULL */
};

/* Fails with FAULT_INPUT only on a known harness's report that is empty, unfinished or malformed.
 */
MUST_CHECK bool harness_report_parse(struct arena *arena, const char *path, struct str content,
				     struct harness_report *out, struct error *err);
/* The score named @metric or, if that is NULL, the only headline. Fails with FAULT_USAGE. */
MUST_CHECK bool harness_report_choose(const struct harness_report *report, const char *metric,
				      struct score *out, struct error *err);
