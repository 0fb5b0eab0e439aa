/* Reading, refreshing and saving a recipe's lock, as `build`, `lock` and `vendor` all do. */
#pragma once

#include "builder/lock/locking.h"
#include "cli/app.h"

/* What may happen to a stale lock. */
enum lock_policy {
	LOCK_REFRESH,
	LOCK_ONLY_CREATE, /* a missing one is written, but one that exists must be up to date */
	LOCK_REQUIRE_FRESH,
};

/* Set the first four, then open it. */
struct lock_session {
	const struct plan *plan;
	const struct build_context *ctx; /* NULL will do to check a plan that has no parent */
	enum lock_policy policy;	 /* for the locks of its ancestors too */
	struct strings platform_flags;	 /* the values of --platform */

	struct lock_options options;
	struct lock lock;
	struct str text; /* empty while there is no lock */
	bool existed;
	struct strings staleness;   /* why it does not answer the plan */
	struct pin_changes changes; /* after lock_session_settle() */
};

/* Reads the lock and judges it, after settling those of the plan's ancestors. */
MUST_CHECK bool lock_session_open(struct app *app, struct lock_session *session, struct error *err);

/* Under its policy, resolves and saves the lock if it is stale or its options ask for a change. */
MUST_CHECK bool lock_session_settle(struct app *app, struct lock_session *session,
				    struct error *err);

/* Tells, as notes, which pins of a lock that existed have changed. */
void lock_session_report_changes(struct app *app, const struct lock_session *session);

struct locking lock_session_locking(struct app *app, const struct lock_session *session);

/* "+ curl 7.88.1-10", "- …" or "~ curl 7.88.1-10 -> 7.88.1-11". */
const char *pin_change_text(struct arena *arena, const struct pin_change *change);
