/* Carrying out a plan for one platform. Stages that do not need each other run in parallel. */
#pragma once

#include "builder/state.h"

struct execution {
	struct arena *arena;
	const struct build_context *ctx;
	const struct plan *plan;
	const struct lock *lock; /* it may grow between calls, as it does while locking */
	const struct platform *platform;

	/* Filled by the first call, one for each stage. */
	struct image_state *states;
	struct stage_progress *progress;
};

/* Lets each operation refuse what it can once its pins are known. */
MUST_CHECK bool plan_check_lock(const struct plan *plan, const struct lock *lock,
				struct error *err);

/* Lets each operation read its local files, anew at each call, and refuse what it can. */
MUST_CHECK bool plan_prepare(const struct build_context *ctx, const struct plan *plan,
			     struct error *err);

/*
 * Applies the first @count operations of @stage, after finishing the stages that it needs. What an
 * earlier call did is not done again. The plan must have been prepared.
 */
MUST_CHECK bool execution_advance(struct execution *execution, const struct stage *stage,
				  size_t count, struct error *err);
/* Finishes the last stage. */
MUST_CHECK bool execution_finish(struct execution *execution, struct error *err);

/* Hands the stages' memory to the execution's arena. Call it after using a state's own arena. */
void execution_keep_memory(struct execution *execution);
