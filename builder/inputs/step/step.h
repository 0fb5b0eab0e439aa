/* Steps: the commands that a recipe or a Dockerfile runs in the image. */
#pragma once

#include "builder/state.h"

#define HINT_NO_NETWORK "this step has no network; with network = true, a [[run]] may download"

struct step {
	const char *name;  /* of its origin, and so unique in the image */
	const char *label; /* among its stage's cached operations; NULL for the name */
	struct sandbox_command command;
	struct strings secret_env; /* "NAME=value", in no cache key */
	bool is_recorded;	   /* it may download, and its operation has recorded_as() */
	bool makes_workdir;
};

/* Runs it, or takes its changes from the cache. The caller adds its place to an error. */
MUST_CHECK bool step_apply(struct image_state *state, const struct step *step, struct error *err);

/* Gets one file into the store, pinned as a step's download would be. */
MUST_CHECK bool step_download(struct image_state *state, const char *url, struct blob *out,
			      struct error *err);
/* The same for the pack of the one commit that @ref names. */
MUST_CHECK bool step_fetch_commit(struct image_state *state, const char *repository,
				  const char *ref, const char **commit, struct blob *pack,
				  struct error *err);
