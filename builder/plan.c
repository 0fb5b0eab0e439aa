#include "builder/plan.h"

#include "base/memory/map.h"
#include "builder/operation.h"

void plan_add_stage(struct arena *arena, struct plan *plan, struct stage *stage)
{
	stage->index = plan->stages.len;
	vec_push(arena, &plan->stages, stage);
}

void stage_add_operation(struct arena *arena, struct stage *stage,
			 const struct operation_type *type, const void *config,
			 struct location location)
{
	vec_push(arena, &stage->operations,
		 { .type = type, .config = config, .location = location });
}

const struct stage *plan_last_stage(const struct plan *plan)
{
	return plan->stages.items[plan->stages.len - 1];
}

const char *plan_identity(const struct plan *plan)
{
	return plan->sources.items[0].identity;
}

static void add_ancestors(struct arena *arena, const struct plan *plan, struct map *seen,
			  struct plans *out)
{
	vec_each (parent, &plan->parents) {
		if (!map_add(arena, seen, plan_identity(*parent)))
			continue;
		add_ancestors(arena, *parent, seen, out);
		vec_push(arena, out, *parent);
	}
}

struct plans plan_ancestors(struct arena *arena, const struct plan *plan)
{
	struct plans ancestors = { 0 };

	add_ancestors(arena, plan, &(struct map){ 0 }, &ancestors);
	return ancestors;
}

static bool runs_code(const struct operation *operation)
{
	return operation->type->needs_sandbox && operation->type->needs_sandbox(operation->config);
}

static bool any_stage_runs_code(const struct plan *plan)
{
	vec_each (stage, &plan->stages)
		vec_each (operation, &(*stage)->operations)
			if (runs_code(operation))
				return true;
	return false;
}

static bool any_ancestor_runs_code(const struct plan *plan)
{
	AUTO(arena) scratch = { 0 };
	struct plans ancestors = plan_ancestors(&scratch, plan);

	vec_each (ancestor, &ancestors)
		if (any_stage_runs_code(*ancestor))
			return true;
	return false;
}

bool plan_needs_sandbox(const struct plan *plan)
{
	return any_stage_runs_code(plan) || any_ancestor_runs_code(plan);
}

bool plan_locks_in_sandbox(const struct plan *plan)
{
	vec_each (stage, &plan->stages) {
		vec_each (operation, &(*stage)->operations) {
			enum resolves_on needed = operation->type->resolves_on;

			if (needed == RESOLVES_ON_ALL_BEFORE || operation_recorded_as(operation) ||
			    (needed == RESOLVES_ON_BASE && (*stage)->base))
				return plan_needs_sandbox(plan);
		}
	}
	return any_ancestor_runs_code(plan);
}
