/* The indexes of one [python] table, in order. Each page is read once. All of it is thread-safe. */
#pragma once

#include "builder/inputs/python/resolve/index.h"

#include <pthread.h>

struct python_indexes {
	const struct fetcher *fetcher;
	struct strings mirrors;

	pthread_mutex_t mutex;
	struct arena arena; /* holds the pages, which pins borrow from */
	struct map pages, warned;
};

struct python_page {
	const char *mirror;
	struct distributions files; /* none if it lacks the project */
};

/* That of the mirror with this @number. */
MUST_CHECK bool python_indexes_page(struct python_indexes *indexes, size_t number,
				    const char *project, const struct python_page **out,
				    struct error *err);
/* That of the first mirror that has the project, so that no later one can override it. */
MUST_CHECK bool python_indexes_find(struct python_indexes *indexes, const char *project,
				    const struct python_page **out, struct error *err);

/* `mirror "a"`, or `mirrors "a" and "b"`. */
const char *python_indexes_text(struct arena *arena, const struct python_indexes *indexes);
