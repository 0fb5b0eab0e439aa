/* Reading, refreshing and saving a recipe's lock, as `build`, `lock` and `vendor` all do. */
#pragma once

#include "builder/lock/locking.h"
#include "cli/app.h"

struct lock_session {
	const struct recipe *recipe;
	struct lock_options options;
	struct lock lock;
	struct str text;	    /* empty while there is no lock */
	struct strings staleness;   /* why it does not answer the recipe */
	struct pin_changes changes; /* after lock_session_refresh() */
};

/* @platform_flags are the values of --platform. */
MUST_CHECK bool lock_session_open(struct app *app, const struct recipe *recipe,
				  const struct strings *platform_flags, struct lock_session *out,
				  struct error *err);

/* Fails with FAULT_INPUT, giving the reasons, if the lock is stale. */
MUST_CHECK bool lock_session_require_fresh(struct app *app, const struct lock_session *session,
					   struct error *err);

/* Resolves and saves the lock if it is stale or its options ask for an update. */
MUST_CHECK bool lock_session_refresh(struct app *app, const struct build_context *ctx,
				     struct lock_session *session, struct error *err);

/* "+ curl 7.88.1-10", "- …" or "~ curl 7.88.1-10 -> 7.88.1-11". */
const char *pin_change_text(struct arena *arena, const struct pin_change *change);
