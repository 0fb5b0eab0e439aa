/* A build, from a plan and its lock to an image in the store with all that is known of it. */
#pragma once

#include "builder/build/family.h"
#include "builder/lock/kept.h"
#include "builder/lock/recording.h"
#include "provenance/slsa.h"

struct build {
	const struct plan *plan;
	const struct lock *lock;
	struct str lock_text;
	struct platforms platforms;  /* some or all of the lock's */
	const struct family *family; /* that the context's parents come from */

	/* The results. */
	struct image image;		    /* in the store */
	VEC(struct built_platform *) built; /* one for each of its manifests */
	struct kept_files kept;		    /* from the folders of its locks */
	struct build_facts facts;
	struct source_files
		other_sources; /* files that it extends, and its ancestors' recipes and locks */
};

/* Fills in the results. The lock must not be stale. */
MUST_CHECK bool build_run(struct arena *arena, const struct build_context *ctx, struct build *build,
			  struct error *err);
