#include "cli/commands/build/build_many.h"

#include "cli/plans.h"
#include "cli/workers.h"
#include "sandbox/memory.h"

#include <sys/param.h>

/* What an ordinary build may take with its steps. */
#define MEMORY_PER_BUILD (2 * GIB)

struct progress {
	struct app *app;
	const struct build_batch *batch;
	struct plan_indexes chosen; /* in the order that they start in */
	unsigned workers;

	/* In a worker. */
	struct build_settings settings;
	struct error unready;

	/* In the parent. */
	cJSON **results; /* by operand */
	bool *is_chosen;
	const size_t *order; /* that they are printed in */
	size_t printed;
};

static void begin(void *context)
{
	struct progress *self = context;
	const struct build_batch *batch = self->batch;
	struct app *app = self->app;

	self->settings = batch->settings;
	/* Its own mounts, so that cleaning up after a signal spares the others' sandboxes. */
	bool is_apart = batch->settings.ctx.isolation != ISOLATION_NAMESPACES ||
			isolation_prepare(ISOLATION_NAMESPACES, &self->unready);

	if (!store_reopen(&app->store, &self->unready) || !is_apart)
		return;
	(void)!cache_flags_open(app, batch->cache_flags, batch->cache_keys, &self->settings.cache,
				&self->unready);
}

static cJSON *show_failure(struct app *app, const char *path, struct error *failure)
{
	if (!starts_with(failure->message, path))
		error_prefix(failure, "%s", path);
	console_show_error(&app->console, failure);
	return JSON_OBJECT({ "recipe", json_string(path) }, { "error", app_error_json(failure) });
}

static cJSON *run(void *context, size_t task)
{
	struct progress *self = context;
	struct build_job *job = &self->batch->jobs[self->chosen.items[task]];
	struct app *app = self->app;
	cJSON *result = NULL;

	app->console.prefix = NULL;
	report(app->reporter, REPORT_NOTE, "building %s", job->path);
	if (self->unready.fault)
		return show_failure(app, job->path, &self->unready);
	if (job->failure.fault)
		return show_failure(app, job->path, &job->failure);
	app->console.prefix = self->workers > 1 ? job->plan->name : NULL;
	if (!build_job_run(app, &self->settings, job, &result, &job->failure))
		return show_failure(app, job->path, &job->failure);
	return result;
}

static void end(void *context)
{
	struct progress *self = context;

	app_finish(self->app);
	store_release(&self->app->store);
}

static void print_ready(struct progress *self)
{
	struct app *app = self->app;

	for (; self->printed < app->operands.len; self->printed++) {
		size_t index = self->order[self->printed];
		const cJSON *result = self->results[index], *error = json_get(result, "error");

		if (self->is_chosen[index] && !result)
			return;
		if (error)
			app->status = app->status ?: json_get(error, "exit_code")->valueint;
		else if (result && !app->json)
			build_result_print(app, result);
	}
}

static void take(void *context, size_t task, cJSON *result, int status)
{
	struct progress *self = context;
	size_t index = self->chosen.items[task];
	AUTO(error) death = { 0 };

	if (!result) {
		error_set(&death, FAULT_SYSTEM, "its build was ended by %s %d",
			  status > 128 ? "signal" : "status", status > 128 ? status - 128 : status);
		error_set_hint(&death, "if memory ran out, build fewer at once with --jobs");
		result = show_failure(self->app, self->batch->jobs[index].path, &death);
	}
	self->results[index] = result;
	print_ready(self);
}

bool build_many(struct app *app, const struct build_batch *batch, struct error *err)
{
	struct arena *arena = &app->arena;
	size_t count = app->operands.len;
	struct progress self = { .app = app,
				 .batch = batch,
				 .results = arena_array(arena, cJSON *, count),
				 .is_chosen = arena_array(arena, bool, count) };
	struct plans plans = { 0 };

	for (size_t i = 0; i < count; i++)
		vec_push(arena, &plans, batch->jobs[i].plan);
	self.order = plans_order(arena, &plans);
	self.chosen = shard_select(arena, &plans, &app->operands, batch->shard);
	vec_each (index, &self.chosen)
		self.is_chosen[*index] = true;
	self.workers = MAX(1, MIN(MIN(batch->most_at_once, self.chosen.len),
				  memory_available() / MEMORY_PER_BUILD));
	if (batch->shard.count > 1)
		report(app->reporter, REPORT_NOTE, "shard %zu/%zu has %zu of the %zu images",
		       batch->shard.index, batch->shard.count, self.chosen.len, count);
	const struct workers workers = { .most = self.workers,
					 .task_count = self.chosen.len,
					 .context = &self,
					 .begin = begin,
					 .run = run,
					 .end = end,
					 .take = take };
	bool is_done = workers_run(&workers, err);
	AUTO_JSON all = json_array(self.results, count);

	if (is_done && app->json)
		app_print_json(app, JSON_OBJECT({ "results", cJSON_Duplicate(all, true) }));
	return is_done;
}
