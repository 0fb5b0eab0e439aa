/*
 * What a kind of operation must supply. One with an ecosystem has pins in the lock.
 *
 * Only resolve() and verify() are given the network. apply() reaches its files by digest, through
 * the build context's artifacts.
 */
#pragma once

#include "builder/context.h"
#include "builder/plan.h"
#include "builder/provides.h"

struct fetcher;

/* One operation's pins being chosen, for one platform. */
struct resolution {
	struct arena *arena;
	const struct build_context *ctx;
	const struct fetcher *fetcher;
	const struct plan *plan;
	const struct platform *platform;

	/* Both hold only this stage's pins. */
	const struct lock *lock;     /* the new one, so far: the operations before this one */
	const struct lock *old_lock; /* NULL when verifying */

	/* Unless it resolves on nothing. */
	struct image_state *state;  /* the stage, built as far as `resolves_on` says */
	const struct tree *beneath; /* its files */
	struct provided provided;   /* by those, and by the pins of the operations before */

	struct pins old; /* the previous lock's; they stay unless resolution_may_move() */
	bool update_all;
	struct strings updating; /* names */
	bool security_only;	 /* set only for an operation that has a security suite */

	struct pins pins; /* the result; their stage, platforms and ecosystem are filled in later */
	int64_t release_date; /* if the operation has one to offer as the lock's epoch */
};

static inline bool resolution_may_move(const struct resolution *resolution, const char *name)
{
	return resolution->update_all || strings_contain(&resolution->updating, name);
}

/* What must be built before an operation's pins can be chosen. */
enum resolves_on {
	RESOLVES_ON_NOTHING,
	RESOLVES_ON_BASE,
	RESOLVES_ON_ALL_BEFORE
};

/* Every function but apply() is optional. */
struct operation_type {
	const char *name; /* for timings, and the key of its request in the lock */
	bool is_base;	  /* the first of a stage, which gives it the image that it starts from */

	/* Refuses what it can before the first download. It may keep what it reads in its config.
	 */
	bool (*prepare)(const void *config, const struct build_context *ctx, struct error *err);
	bool (*needs_sandbox)(const void *config);
	/* Edits the tree and the config, and adds its components to the inventory. */
	bool (*apply)(const void *config, struct image_state *state, struct error *err);

	/* Its text as written, if apply() may run a recorded step or step_download(); else NULL. */
	const char *(*recorded_as)(const void *config);

	/* The rest is for operations with pins. A stage has at most one for each ecosystem. */
	const char *ecosystem;
	enum resolves_on resolves_on;
	bool has_security_suite;
	/* Appends the names of the mirrors that resolve() cannot do without. */
	void (*list_mirrors)(struct arena *arena, const void *config, struct strings *names);
	/* All that resolve() depends on, as lines. The lock is stale when they change. */
	bool (*request)(struct arena *arena, const void *config, const struct promises *promises,
			struct strings *lines, struct error *err);
	/* Adds a sentence if the pins in `old` are outdated by something that no request shows. */
	bool (*check_current)(const void *config, struct resolution *resolution,
			      struct strings *reasons, struct error *err);
	bool (*resolve)(const void *config, struct resolution *resolution, struct error *err);
	/* Adds a sentence for each pin in `old` that the mirror's own index does not confirm. */
	bool (*verify)(const void *config, struct resolution *resolution, struct strings *problems,
		       struct error *err);
	/* Refuses, before anything is installed, what the stage's @lock shows to be wrong. */
	bool (*check_lock)(const void *config, const struct lock *lock, struct error *err);
	/* Sets what @pins will provide to later operations. */
	void (*promise)(struct arena *arena, const struct pins *pins, struct promises *promises);
};

static inline const char *operation_recorded_as(const struct operation *operation)
{
	return operation->type->recorded_as ? operation->type->recorded_as(operation->config)
					    : NULL;
}
