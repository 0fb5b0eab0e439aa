/* How well an image did on a benchmark: one figure, and the outcome of each task behind it. */
#pragma once

#include "base/json/json.h"

/* Scores that differ by less are equal: decimal fractions are not exact in binary. */
#define SCORE_TOLERANCE 1e-9

struct task {
	const char *name;
	double value; /* the mean of its trials; 1 is solved */
};

struct tasks {
	VEC_OF(struct task);
};

struct score {
	bool is_set;
	double value;
	const char *metric; /* "accuracy"; NULL if it was given by hand */
	uint64_t tests;	    /* different tasks, however often each was tried; zero if unknown */
	uint64_t errors;    /* trials that ended in one */
	struct tasks tasks; /* sorted by name; empty if the report lists none */
};

void score_add_trial(struct arena *arena, struct score *score, const char *task, double value);
/* Joins the trials of each task, counts the tasks, and returns the mean of all trials. */
double score_join_trials(struct score *score);

/* "0.6292" */
const char *score_text(struct arena *arena, double value);
/* "0.6292 on 89 tasks (3 errors)" */
const char *score_summary(struct arena *arena, const struct score *score);

/* False unless @json is a finite number. */
bool score_read_number(const cJSON *json, double *out);

cJSON *score_to_json(const struct score *score); /* NULL if it is not set */
MUST_CHECK bool score_parse(struct arena *arena, const cJSON *json, struct score *out,
			    struct error *err);
