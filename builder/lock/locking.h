/* Keeping a lock in step with its recipe. */
#pragma once

#include "builder/state.h"

struct lock_options {
	struct platforms platforms; /* wanted as well, if the recipe names none */
	bool update_all;
	struct strings updating;   /* names whose pins may move */
	bool security_only;	   /* take what a security suite offers */
	int64_t source_date_epoch; /* negative if unset */
};

/* Reads the recipe's lock and its text. Both are left zeroed if there is no such file. */
MUST_CHECK bool locking_read(struct arena *arena, const struct recipe *recipe, struct lock *out,
			     struct str *text, struct error *err);

/* Adds a sentence for each way in which @lock does not answer the recipe. Needs no network. */
MUST_CHECK bool locking_staleness(struct arena *arena, const struct recipe *recipe,
				  const struct lock *lock, const struct lock_options *options,
				  struct strings *reasons, struct error *err);

/* Resolves what is stale or was asked to move. Every other pin of @old stays. */
MUST_CHECK bool locking_resolve(struct arena *arena, const struct build_context *ctx,
				const struct recipe *recipe, const struct lock *old,
				const struct lock_options *options, struct lock *out,
				struct error *err);

/* Adds a sentence for each pin that its mirror's own index does not confirm. */
MUST_CHECK bool locking_verify(struct arena *arena, const struct build_context *ctx,
			       const struct recipe *recipe, const struct lock *lock,
			       struct strings *problems, struct error *err);
