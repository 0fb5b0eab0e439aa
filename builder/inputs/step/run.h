/* One run of a step in a sandbox. */
#pragma once

#include "builder/inputs/step/step.h"

struct step_run {
	const struct step *step;

	/* For a recorded step. */
	const struct fetcher *fetcher; /* NULL for a replay */
	struct answers known;
	struct digest known_digest; /* stands for them in the cache key; unset if there are none */
	/* Optional: called if the step really runs, to put the known bodies in the store. */
	bool (*fetch_known)(const struct step_run *self, const struct build_context *ctx,
			    struct error *err);
	const void *context;

	struct arena *arena; /* for what follows; NULL if that is not wanted */
	struct answers used; /* set even if the step fails */
};

/* Leaves the changes on disk, for the caller to capture or drop. */
MUST_CHECK bool step_execute(struct sandbox *sandbox, const struct image_state *state,
			     struct step_run *run, struct error *err);

/* Replaces the tree of @state with what the step makes of it. */
MUST_CHECK bool step_run(struct image_state *state, struct step_run *run, struct error *err);
/* The same, through the cache. */
MUST_CHECK bool step_run_cached(struct image_state *state, struct step_run *run, struct error *err);
/* Applies @result, and caches it as what @run gives. */
MUST_CHECK bool step_save(struct image_state *state, const struct step_run *run,
			  struct tree *result, struct error *err);

/* Adds all that the result depends on, but for the tree. */
void step_key(struct hasher *key, const struct image_state *state, const struct step_run *run);

/* The values of its secret mounts and variables. */
struct strings step_secrets(struct arena *arena, const struct step *step);
