/*
 * Numbered tasks on worker threads. Tasks start in order of their numbers, and none starts
 * after one has failed. A task that allocates needs an arena of its own.
 */
#pragma once

#include "base/error.h"

typedef bool pool_task(void *context, size_t index, struct error *err);

/* Runs every task, also on this thread. The error is that of the lowest number that failed. */
MUST_CHECK bool pool_run(unsigned threads, size_t count, pool_task *task, void *context,
			 struct error *err);

/* Tasks that go on in the background. Releasing drops those not begun and joins the rest. */
struct pool {
	struct pool_state *state;
};

/* With no @threads, it runs them all before it returns. */
void pool_start(struct pool *pool, unsigned threads, size_t count, pool_task *task, void *context);
/* Waits for the tasks from @first up to @end. Safe from several threads. */
MUST_CHECK bool pool_wait(struct pool *pool, size_t first, size_t end, struct error *err);
/* Works on the tasks that are left, and then waits for all. */
MUST_CHECK bool pool_finish(struct pool *pool, struct error *err);
/* Starts no more tasks, so that waiting for one of them fails. */
void pool_cancel(struct pool *pool);
void pool_release(struct pool *pool);

/* The processors that this process may use. */
unsigned pool_default_threads(void);
