/* Bringing a lock's recordings up to date, by running the plan's steps. */
#pragma once

#include "builder/lock/request.h"
#include "mirrors/fetch.h"

#define RECORD_REQUEST "run"

struct recording_job {
	struct arena *arena;
	const struct build_context *ctx;
	const struct fetcher *fetcher;
	const struct plan *plan;
	const struct lock *old;
	bool update_all;
	struct strings updating;
};

/* By their indexes in the plan. */
struct stage_range {
	size_t first, end;
};

/*
 * Adds the recordings of @stages to @lock, for all its platforms. It must have their other pins,
 * and all those of earlier stages. A step is locked only once it has been seen to replay.
 */
MUST_CHECK bool record_steps(const struct recording_job *job, struct stage_range stages,
			     struct lock *lock, struct error *err);

/* A line for each of the stage's operations that may download. */
struct request record_request(struct arena *arena, const struct stage *stage);
