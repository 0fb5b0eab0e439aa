/*
 * Where the time went, for --timings. Each moment counts once, toward the phase that began last of
 * those that are open, so the rows add up to the whole. Not thread-safe.
 */
#pragma once

#include "base/memory/vec.h"

#include <stdio.h>

struct timing {
	const char *phase;
	double seconds;
};

struct timings {
	struct arena arena;
	VEC(struct timing) rows;
	VEC(size_t) open; /* of those, the oldest first */
	double counted_until, unassigned;
};

/* Call it as the program starts. */
struct timings timings_start(void);

void timings_begin(struct timings *timings, const char *phase);
void timings_end(struct timings *timings, const char *phase);
void timings_print(struct timings *timings, FILE *stream);
void timings_release(struct timings *timings);
