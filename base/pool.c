#include "base/pool.h"

#include "base/memory/arena.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>

struct pool_state {
	pool_task *task;
	void *context;
	pthread_mutex_t mutex;
	pthread_cond_t progressed;
	size_t count, next, running;
	bool *succeeded;
	bool stopping;
	size_t failed_index;
	struct error failure;
	unsigned thread_count;
	pthread_t threads[];
};

static void *work(void *argument)
{
	struct pool_state *state = argument;

	pthread_mutex_lock(&state->mutex);
	while (!state->stopping && state->next < state->count) {
		AUTO(error) err = { 0 };
		size_t index = state->next++;

		state->running++;
		pthread_mutex_unlock(&state->mutex);
		bool succeeded = state->task(state->context, index, &err);

		pthread_mutex_lock(&state->mutex);
		state->running--;
		state->succeeded[index] = succeeded;
		if (!succeeded && index < state->failed_index) {
			state->stopping = true;
			state->failed_index = index;
			error_move(&state->failure, &err);
		}
		pthread_cond_broadcast(&state->progressed);
	}
	pthread_mutex_unlock(&state->mutex);
	return NULL;
}

void pool_start(struct pool *pool, unsigned threads, size_t count, pool_task *task, void *context)
{
	struct pool_state *state = heap_alloc(sizeof(*state) + threads * sizeof(pthread_t));

	state->task = task;
	state->context = context;
	state->count = state->failed_index = count;
	state->succeeded = heap_alloc(count * sizeof(bool));
	pthread_mutex_init(&state->mutex, NULL);
	pthread_cond_init(&state->progressed, NULL);
	pool->state = state;
	while (state->thread_count < threads && state->thread_count < count &&
	       pthread_create(&state->threads[state->thread_count], NULL, work, state) == 0)
		state->thread_count++;
	if (!state->thread_count)
		work(state);
}

static bool copy_failure(const struct error *failure, struct error *err)
{
	fail(err, failure->fault ?: FAULT_SYSTEM, "%s", failure->message ?: "cancelled");
	if (failure->hint)
		error_set_hint(err, "%s", failure->hint);
	if (failure->detail)
		error_set_detail(err, "%s", failure->detail);
	err->reason = failure->reason;
	return false;
}

bool pool_wait(struct pool *pool, size_t first, size_t end, struct error *err)
{
	struct pool_state *state = pool->state;

	pthread_mutex_lock(&state->mutex);
	while (first < end) {
		if (state->succeeded[first])
			first++;
		else if (state->stopping && !state->running)
			break;
		else
			pthread_cond_wait(&state->progressed, &state->mutex);
	}
	bool finished = first >= end || copy_failure(&state->failure, err);

	pthread_mutex_unlock(&state->mutex);
	return finished;
}

bool pool_finish(struct pool *pool, struct error *err)
{
	work(pool->state);
	return pool_wait(pool, 0, pool->state->count, err);
}

void pool_cancel(struct pool *pool)
{
	struct pool_state *state = pool->state;

	if (!state)
		return;
	pthread_mutex_lock(&state->mutex);
	state->stopping = true;
	pthread_cond_broadcast(&state->progressed);
	pthread_mutex_unlock(&state->mutex);
}

void pool_release(struct pool *pool)
{
	struct pool_state *state = pool->state;

	if (!state)
		return;
	pool_cancel(pool);
	for (unsigned i = 0; i < state->thread_count; i++)
		pthread_join(state->threads[i], NULL);
	error_release(&state->failure);
	free(state->succeeded);
	free(state);
	pool->state = NULL;
}

bool pool_run(unsigned threads, size_t count, pool_task *task, void *context, struct error *err)
{
	AUTO(pool) pool = { 0 };

	pool_start(&pool, threads > 1 && count > 1 ? MIN(threads, count) - 1 : 0, count, task,
		   context);
	return pool_finish(&pool, err);
}

unsigned pool_default_threads(void)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}
