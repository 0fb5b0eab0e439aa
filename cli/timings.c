#include "cli/timings.h"

#include "base/text/units.h"

#include <time.h>

#define ROW "%9.3f s  %s\n"

static size_t row_of(struct timings *timings, const char *phase)
{
	for (size_t i = 0; i < timings->rows.len; i++)
		if (streq(timings->rows.items[i].phase, phase))
			return i;
	vec_push(&timings->arena, &timings->rows,
		 { .phase = arena_strdup(&timings->arena, phase) });
	return timings->rows.len - 1;
}

struct timings timings_start(void)
{
	struct timings timings = { .counted_until = monotonic_seconds() };
	const size_t loading = row_of(&timings, "loading the program");

	/* No clock ran before main(), but the dynamic linker hardly waits. */
	timings.rows.items[loading].seconds = (double)clock() / CLOCKS_PER_SEC;
	return timings;
}

static void count_until_now(struct timings *timings)
{
	const double now = monotonic_seconds();
	double *account = &timings->unassigned;

	if (timings->open.len)
		account = &timings->rows.items[timings->open.items[timings->open.len - 1]].seconds;
	*account += now - timings->counted_until;
	timings->counted_until = now;
}

void timings_begin(struct timings *timings, const char *phase)
{
	const size_t row = row_of(timings, phase);

	count_until_now(timings);
	vec_push(&timings->arena, &timings->open, row);
}

/* Phases on other threads may have begun since. */
void timings_end(struct timings *timings, const char *phase)
{
	const size_t row = row_of(timings, phase);
	size_t *open = timings->open.items;

	count_until_now(timings);
	for (size_t i = timings->open.len; i-- > 0;) {
		if (open[i] != row)
			continue;
		memmove(&open[i], &open[i + 1], (--timings->open.len - i) * sizeof(*open));
		return;
	}
}

void timings_print(struct timings *timings, FILE *stream)
{
	count_until_now(timings);
	double total = timings->unassigned;

	vec_each (row, &timings->rows) {
		fprintf(stream, ROW, row->seconds, row->phase);
		total += row->seconds;
	}
	fprintf(stream, ROW ROW, timings->unassigned, "other", total, "in all");
}

void timings_release(struct timings *timings)
{
	arena_release(&timings->arena);
}
