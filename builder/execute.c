#include "builder/execute.h"

#include "base/pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

enum stage_status {
	STAGE_UNWANTED,
	STAGE_WAITING,
	STAGE_RUNNING,
	STAGE_READY
};

struct stage_progress {
	struct arena arena; /* its own, since stages run on several threads */
	struct cache cache;
	struct sandbox_scratch spare_scratch;
	size_t done, wanted;	  /* operations */
	enum stage_status status; /* in this call of execution_advance() */
};

struct schedule {
	struct execution *execution;
	pthread_mutex_t mutex;
	pthread_cond_t progressed;
	size_t waiting;
	atomic_bool has_failed;
};

bool plan_prepare(const struct build_context *ctx, const struct plan *plan, struct error *err)
{
	AUTO(phase) phase = phase_begin(ctx->reporter, "reading local files");

	vec_each (stage, &plan->stages)
		vec_each (operation, &(*stage)->operations)
			if (operation->type->prepare &&
			    !operation->type->prepare(operation->config, ctx, err))
				return false;
	return true;
}

bool plan_check_lock(const struct plan *plan, const struct lock *lock, struct error *err)
{
	AUTO(arena) scratch = { 0 };

	vec_each (stage, &plan->stages) {
		const struct lock *own = lock_of_stage(&scratch, lock, (*stage)->name);

		vec_each (operation, &(*stage)->operations)
			if (operation->type->check_lock &&
			    !operation->type->check_lock(operation->config, own, err))
				return false;
	}
	return true;
}

static void begin_stage(struct execution *execution, const struct stage *stage)
{
	struct stage_progress *progress = &execution->progress[stage->index];
	const struct build_context *ctx = execution->ctx;
	const struct plan *plan = execution->plan;
	const struct format_rules *format = format_rules(execution->lock->format);

	progress->cache = (struct cache){ .arena = &progress->arena,
					  .store = ctx->store,
					  .reporter = ctx->reporter,
					  .is_ignored = ctx->ignore_cache };
	execution->states[stage->index] = (struct image_state){
		.arena = &progress->arena,
		.ctx = ctx,
		.plan = plan,
		.stage = stage,
		.platform = execution->platform,
		.format = format,
		.stages = execution->states,
		.cache = &progress->cache,
		.sandbox = { .isolation = ctx->isolation,
			     .platform = execution->platform,
			     .limits = stage->limits,
			     .is_uniform = format->has_uniform_sandbox,
			     .is_varied = ctx->is_varied,
			     .store = ctx->store,
			     .jobs = ctx->jobs,
			     .reporter = ctx->reporter,
			     .spare = &progress->spare_scratch },
		.layer_options = { .store = ctx->store,
				   .codec = format_codec(execution->lock->format, plan->codec),
				   .jobs = ctx->jobs,
				   .ignore_cache = ctx->ignore_cache },
		.tree = tree_new(&progress->arena),
		.inventory = { .name = plan->name,
			       .version = plan->version,
			       .architecture = execution->platform->architecture },
	};
}

/* Parents are built first and on this thread, so that stages only look them up. */
static bool begin(struct execution *execution, struct error *err)
{
	const struct build_context *ctx = execution->ctx;
	size_t count = execution->plan->stages.len;

	vec_each (parent, &execution->plan->parents)
		if (!ctx->parents->get(ctx->parents, ctx, *parent, execution->platform,
				       &(struct parent_image){ 0 }, err))
			return false;
	execution->states = arena_array(execution->arena, struct image_state, count);
	execution->progress = arena_array(execution->arena, struct stage_progress, count);
	vec_each (stage, &execution->plan->stages)
		begin_stage(execution, *stage);
	return true;
}

static bool apply_operations(struct schedule *schedule, const struct stage *stage,
			     struct error *err)
{
	struct execution *execution = schedule->execution;
	struct stage_progress *progress = &execution->progress[stage->index];
	struct image_state *state = &execution->states[stage->index];

	state->lock = lock_of_stage(state->arena, execution->lock, stage->name);
	state->sandbox.epoch = state->inventory.created = execution->lock->epoch;
	if (stage->name && !progress->done && progress->wanted)
		report(state->ctx->reporter, REPORT_NOTE, "stage: %s", stage->name);
	/* After another stage's failure this one just stops, and that error is the one to show. */
	for (; progress->done < progress->wanted && !schedule->has_failed; progress->done++) {
		const struct operation *operation = &stage->operations.items[progress->done];
		AUTO(phase) phase = phase_begin(state->ctx->reporter, operation->type->name);

		if (!operation->type->apply(operation->config, state, err))
			return stage->name && fail_within(err, "stage \"%s\"", stage->name);
	}
	return true;
}

static bool can_start(const struct execution *execution, const struct stage *stage)
{
	vec_each (needed, &stage->needs)
		if (execution->progress[(*needed)->index].status != STAGE_READY)
			return false;
	return execution->progress[stage->index].status == STAGE_WAITING;
}

/* Waits for a stage that can start. NULL when none is left. */
static const struct stage *take_stage(struct schedule *schedule)
{
	struct execution *execution = schedule->execution;
	const struct stage *taken = NULL;

	pthread_mutex_lock(&schedule->mutex);
	while (!taken && schedule->waiting && !schedule->has_failed) {
		vec_each (stage, &execution->plan->stages)
			if (!taken && can_start(execution, *stage))
				taken = *stage;
		if (!taken)
			pthread_cond_wait(&schedule->progressed, &schedule->mutex);
	}
	if (taken) {
		execution->progress[taken->index].status = STAGE_RUNNING;
		schedule->waiting--;
	}
	pthread_mutex_unlock(&schedule->mutex);
	return taken;
}

static bool run_stages(void *context, size_t worker UNUSED, struct error *err)
{
	struct schedule *schedule = context;
	bool applied = true;

	for (const struct stage *stage; (stage = take_stage(schedule));) {
		struct stage_progress *progress = &schedule->execution->progress[stage->index];

		applied = apply_operations(schedule, stage, err);
		AUTO(phase) phase =
			phase_begin(schedule->execution->ctx->reporter, "removing sandboxes");

		sandbox_scratch_release(&progress->spare_scratch);
		phase_release(&phase);
		pthread_mutex_lock(&schedule->mutex);
		progress->status = STAGE_READY;
		if (!applied)
			schedule->has_failed = true;
		pthread_cond_broadcast(&schedule->progressed);
		pthread_mutex_unlock(&schedule->mutex);
	}
	return applied;
}

/* Marks @goal and all that it needs as waiting, and counts them. */
static size_t choose_stages(struct execution *execution, const struct stage *goal, size_t count)
{
	const struct stages *all = &execution->plan->stages;
	struct stage_progress *progress = execution->progress;
	size_t chosen = 0;

	for (size_t i = 0; i < all->len; i++) {
		progress[i].status = i == goal->index ? STAGE_WAITING : STAGE_UNWANTED;
		progress[i].wanted = i == goal->index ? count : all->items[i]->operations.len;
	}
	for (size_t i = all->len; i-- > 0;) {
		if (progress[i].status == STAGE_UNWANTED)
			continue;
		chosen++;
		vec_each (needed, &all->items[i]->needs)
			progress[(*needed)->index].status = STAGE_WAITING;
	}
	return chosen;
}

bool execution_advance(struct execution *execution, const struct stage *stage, size_t count,
		       struct error *err)
{
	if (!execution->states && !begin(execution, err))
		return false;
	struct schedule schedule = { .execution = execution,
				     .mutex = PTHREAD_MUTEX_INITIALIZER,
				     .progressed = PTHREAD_COND_INITIALIZER,
				     .waiting = choose_stages(execution, stage, count) };
	size_t workers = MIN(execution->ctx->jobs, schedule.waiting);
	bool applied = pool_run(workers, workers, run_stages, &schedule, err);

	execution_keep_memory(execution);
	return applied;
}

void execution_keep_memory(struct execution *execution)
{
	for (size_t i = 0; execution->progress && i < execution->plan->stages.len; i++)
		arena_adopt(execution->arena, &execution->progress[i].arena);
}

bool execution_finish(struct execution *execution, struct error *err)
{
	const struct stage *last = plan_last_stage(execution->plan);

	return execution_advance(execution, last, last->operations.len, err);
}
