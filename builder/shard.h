/* Dividing many builds among machines, so that those that share work stay together. */
#pragma once

#include "builder/plan.h"

struct shard {
	size_t index, count;
};

struct plan_indexes {
	VEC_OF(size_t);
};

/*
 * The indexes of @shard's share of @plans, in the order to build them: related plans in a row, and
 * each after its ancestors. It depends on neither the machine nor the order of @plans. A plan that
 * could not be read is NULL there, and is known by its item of @paths.
 */
struct plan_indexes shard_select(struct arena *arena, const struct plans *plans,
				 const struct strings *paths, struct shard shard);
