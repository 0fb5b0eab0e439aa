/*
 * The kinds of input that a recipe can hold: one for each of its tables.
 *
 * An input with an ecosystem has pins in the lock. Only resolve(), verify() and fetch() are given
 * the network; apply() reaches its files through prefetch.h, by hash.
 */
#pragma once

#include "builder/state.h"

/* One ecosystem being resolved for one platform. */
struct resolution {
	struct arena *arena;
	const struct build_context *ctx;
	const struct recipe *recipe;
	const struct platform *platform;
	const struct lock *lock;    /* the new one, so far: the inputs that apply earlier */
	const struct tree *beneath; /* the base image's files; empty without one */

	const struct lock *old_lock; /* whole; NULL when verifying */
	struct pins old; /* the previous lock's; they stay unless resolution_may_move() */
	bool update_all;
	struct strings updating; /* names */
	bool security_only;	 /* set only for an input that has a security suite */

	struct pins pins;     /* the result; their platforms and ecosystem are filled in later */
	int64_t release_date; /* if the input has one to offer as the lock's epoch */
};

bool resolution_may_move(const struct resolution *resolution, const char *name);

struct input {
	const char *key; /* of its table in the recipe */
	bool repeats;	 /* written [[key]] */
	/* @node is the table, or the array of them. */
	bool (*parse)(struct arena *arena, const struct recipe *recipe, const struct toml *node,
		      const void **config, struct error *err);
	bool (*needs_sandbox)(const void *config); /* optional */

	/* Edits the tree and config, and adds its components to the inventory. */
	bool (*apply)(const void *config, struct image_state *state, struct error *err);
	bool is_base;  /* applies before the recipe's own [image] settings */
	bool is_final; /* applies to the finished tree, after `remove` */

	/* The rest is for inputs with pins. */
	const char *ecosystem;
	bool has_security_suite;
	/* All that resolve() depends on, as lines. The lock is stale when they change. */
	bool (*request)(struct arena *arena, const void *config, const struct lock *lock,
			struct strings *lines, struct error *err);
	bool (*resolve)(const void *config, struct resolution *resolution, struct error *err);
	/* Adds a sentence for each pin in `old` that the mirror's own index does not confirm. */
	bool (*verify)(const void *config, struct resolution *resolution, struct strings *problems,
		       struct error *err);
	/* Optional, where a pin is not simply the file at its path. Thread-safe. */
	bool (*fetch)(const struct fetcher *fetcher, const struct pin *pin, struct error *err);
};

/* In the order that they apply. */
extern const struct input *const inputs[];
extern const size_t input_count;

/* Puts a pin's file in the store, unless it is there already. Thread-safe. */
MUST_CHECK bool input_fetch(const struct fetcher *fetcher, const struct pin *pin,
			    struct error *err);

/* Fails with FAULT_INPUT: the lock has no pin that answers a table. */
bool input_fail_unpinned(const struct recipe *recipe, const char *name, struct error *err);
