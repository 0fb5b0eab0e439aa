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

	struct arena *arena; /* for `used`; NULL if that is not wanted */
	struct answers used; /* set even if the step fails */
	bool has_failed;     /* its command has, and what that left is in the sandbox */
};

/* In a sandbox that is open. */
MUST_CHECK bool step_run_command(const struct sandbox *sandbox, const struct image_state *state,
				 struct step_run *run, struct error *err);
/* Opens @sandbox, and leaves the changes in it for the caller to capture or drop. */
MUST_CHECK bool step_execute(struct sandbox *sandbox, const struct image_state *state,
			     struct step_run *run, struct error *err);

/* The same, and then replaces the tree of @state with what the step made of it. */
MUST_CHECK bool step_run(struct sandbox *sandbox, struct image_state *state, struct step_run *run,
			 struct error *err);
/* Through the cache, for a step whose failure ends the build. */
MUST_CHECK bool step_run_cached(struct image_state *state, struct step_run *run, struct error *err);
/* Applies @result, and caches it as what @run gives. */
MUST_CHECK bool step_save(struct image_state *state, const struct step_run *run,
			  struct tree *result, struct error *err);

/* Adds all that the result depends on, but for the tree. */
void step_key(struct hasher *key, const struct image_state *state, const struct step_run *run);

/* The values of its secret mounts and variables. */
struct strings step_secrets(struct arena *arena, const struct step *step);

struct failed_step {
	const struct sandbox *sandbox;
	const struct image_state *state;
	const struct step_run *run;
};

/* Calls the context's examiner, if there is one and the command itself failed. Yields false. */
bool step_examine(const struct sandbox *sandbox, const struct image_state *state,
		  const struct step_run *run, const struct error *failure);
