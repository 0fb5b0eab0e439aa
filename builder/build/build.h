/* A build, from a recipe and its lock to an image in the store with all that is known of it. */
#pragma once

#include "builder/state.h"
#include "oci/image/image.h"

struct built_platform {
	struct image_state state; /* its inventory is settled */
	struct entries entries;
};

struct build {
	const struct recipe *recipe;
	const struct lock *lock;
	struct str lock_text;
	struct platforms platforms; /* some or all of the lock's */

	/* The results. */
	struct image image;		    /* in the store */
	VEC(struct built_platform *) built; /* one for each of its manifests */
	struct build_facts facts;
};

/* Fills in the results. The lock must not be stale. */
MUST_CHECK bool build_run(struct arena *arena, const struct build_context *ctx, struct build *build,
			  struct error *err);
