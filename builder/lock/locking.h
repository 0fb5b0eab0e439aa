/* Keeping a lock in step with its plan. */
#pragma once

#include "builder/operation.h"
#include "mirrors/fetch.h"

struct lock_options {
	struct platforms platforms; /* wanted as well, if the plan names none */
	bool update_all;
	struct strings updating; /* names whose pins may move */
	bool security_only;	 /* take what a security suite offers */
	bool runs_steps; /* even if the lock is not stale: a copied file may have changed their
			    needs */
	bool upgrade;	 /* to the newest format */
	int64_t source_date_epoch; /* negative if unset */
};

struct locking {
	struct arena *arena;
	const struct build_context *ctx;
	const struct fetcher *fetcher;
	const struct plan *plan;
	const struct lock_options *options;
};

/* Reads the plan's lock and its text. Both are left zeroed if there is no such file. */
MUST_CHECK bool locking_read(struct arena *arena, const struct plan *plan, struct lock *out,
			     struct str *text, struct error *err);

/* Those of the plan, or else those of @lock and the options, or else the host's. */
struct platforms locking_platforms(const struct locking *locking, const struct lock *lock);

/*
 * Adds a sentence for each way in which @lock does not answer the plan. It builds the plan's
 * parents; without any, it uses neither the context nor the network.
 */
MUST_CHECK bool locking_staleness(const struct locking *locking, const struct lock *lock,
				  struct strings *reasons, struct error *err);

/* Resolves what is stale or was asked to move. Every other pin of @old stays. */
MUST_CHECK bool locking_resolve(const struct locking *locking, const struct lock *old,
				struct lock *out, struct error *err);

/* Adds a sentence for each pin that its mirror's own index does not confirm. */
MUST_CHECK bool locking_verify(const struct locking *locking, const struct lock *lock,
			       struct strings *problems, struct error *err);
