/* One kind of harness report. To add one, write its file and add it to the table in report.c. */
#pragma once

#include "provenance/scores/report.h"

struct report_format {
	const char *name;
	/* Keys that all such reports have, early enough to tell one that was cut short. */
	const char *marks[2];
	bool (*recognises)(const cJSON *document);
	/* Offers each score. Fails with FAULT_INPUT if the report is unfinished or malformed. */
	bool (*read)(struct arena *arena, const cJSON *document, struct harness_report *report,
		     struct error *err);
};

extern const struct report_format terminal_bench_format, harbor_format, swe_bench_format,
	inspect_format;

/* @is_headline says that the harness shows it first, so that it is taken without --metric. */
static inline void report_offer(struct arena *arena, struct harness_report *report,
				struct score score, bool is_headline)
{
	score.is_set = true;
	vec_push(arena, &report->offers, { .score = score, .is_headline = is_headline });
}

#define fail_unfinished(err, ...) fail(err, FAULT_INPUT, "the run did not finish: " __VA_ARGS__)
