/* How the scores of two images differ: did the image move the benchmark? */
#pragma once

#include "provenance/evaluation.h"

struct evaluations {
	VEC_OF(struct evaluation);
};

/* A task whose outcome differs. */
struct flip {
	const char *task;
	double from, to;
};

struct score_change {
	const char *harness;	       /* "NAME@VERSION" */
	const struct score *from, *to; /* either may be NULL */
	bool is_comparable;	       /* both are there, and of one metric */
	VEC(struct flip) flips;	       /* the worse ones first */
	size_t worse;		       /* how many those are */
	size_t unmatched;	       /* tasks that only one side ran */
};

struct score_changes {
	VEC_OF(struct score_change);
};

/* For each harness and version that scored either, from each side's newest score. */
struct score_changes score_changes_between(struct arena *arena, const struct evaluations *from,
					   const struct evaluations *to);
/* "0.62 -> 0.58 (-0.04); 5 tasks worse, 2 better" */
const char *score_change_summary(struct arena *arena, const struct score_change *change);
cJSON *score_changes_to_json(const struct score_changes *changes);
