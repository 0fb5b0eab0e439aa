/*
 * Numbered tasks in child processes. One that crashes or is killed for memory takes only its task
 * with it, and each is replaced after a few tasks, so that memory does not grow with their number.
 */
#pragma once

#include "base/json/json.h"

struct workers {
	unsigned most; /* at once */
	size_t task_count;
	void *context;

	/* In a child: before its first task, for each, and after its last. */
	void (*begin)(void *context);
	cJSON *(*run)(void *context, size_t task);
	void (*end)(void *context);

	/* In the parent, which then owns @result. That is NULL if the child died, with @status. */
	void (*take)(void *context, size_t task, cJSON *result, int status);
};

/* Tasks start in order. No thread may be running, and no connection be open. */
MUST_CHECK bool workers_run(const struct workers *workers, struct error *err);
