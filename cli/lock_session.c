#include "cli/lock_session.h"

#include "base/io/file.h"
#include "base/store/claim.h"
#include "builder/execute.h"
#include "builder/lock/kept.h"
#include "builder/lock/recording.h"
#include "cli/source_flags.h"

static bool read_platform_flags(struct app *app, struct lock_session *session, struct error *err)
{
	const struct plan *plan = session->plan;

	if (!source_flags_platforms(app, &session->platform_flags, &session->options.platforms,
				    err))
		return false;
	vec_each (platform, &session->options.platforms) {
		if (plan->platforms.len && !platforms_contain(&plan->platforms, *platform)) {
			fail(err, FAULT_INPUT, "%s is not for %s", plan->path, (*platform)->name);
			return fail_hint(err, "add it to \"platforms\" in [image]");
		}
	}
	return true;
}

struct locking lock_session_locking(struct app *app, const struct lock_session *session)
{
	return (struct locking){ .arena = &app->arena,
				 .ctx = session->ctx,
				 .fetcher = &app->fetcher,
				 .plan = session->plan,
				 .options = &session->options };
}

static bool read_lock(struct app *app, struct lock_session *session, struct error *err)
{
	if (!read_platform_flags(app, session, err) ||
	    !locking_read(&app->arena, session->plan, &session->lock, &session->text, err))
		return false;
	session->existed = session->lock.format;
	return true;
}

static bool judge(struct app *app, struct lock_session *session, struct error *err)
{
	const struct locking locking = lock_session_locking(app, session);

	return locking_staleness(&locking, &session->lock, &session->staleness, err);
}

/* An ancestor must have each platform that will be built on it. */
static bool settle_ancestor(struct app *app, const struct lock_session *child,
			    const struct plan *plan, struct error *err)
{
	const struct locking locking = lock_session_locking(app, child);
	const struct platforms platforms = locking_platforms(&locking, &child->lock);
	struct lock_session *session = arena_new(&app->arena, struct lock_session);

	*session =
		(struct lock_session){ .plan = plan,
				       .ctx = child->ctx,
				       .policy = child->policy,
				       .platform_flags = platforms_names(&app->arena, &platforms) };
	if (!read_lock(app, session, err) || !judge(app, session, err) ||
	    !lock_session_settle(app, session, err))
		return false;
	lock_session_report_changes(app, session);
	family_add(&app->family, plan, &session->lock, session->text);
	return true;
}

bool lock_session_open(struct app *app, struct lock_session *session, struct error *err)
{
	const struct plans ancestors = plan_ancestors(&app->arena, session->plan);
	AUTO(phase) phase = phase_begin(app->reporter, "reading the lock");

	if (!read_lock(app, session, err))
		return false;
	/* A mistake in any of them should not cost the building of the first. */
	vec_each (ancestor, &ancestors)
		if (!plan_prepare(session->ctx, *ancestor, err))
			return false;
	if (ancestors.len && !plan_prepare(session->ctx, session->plan, err))
		return false;
	vec_each (ancestor, &ancestors)
		if (!settle_ancestor(app, session, *ancestor, err))
			return false;
	return judge(app, session, err);
}

static bool require_fresh(struct app *app, const struct lock_session *session, struct error *err)
{
	if (!session->staleness.len)
		return true;
	fail(err, FAULT_INPUT, "%s is stale: %s", session->plan->lock_path,
	     strings_join(&app->arena, &session->staleness, "; "));
	err->reason = "stale_lock";
	return fail_hint(err, "run `imgbuild lock %s` and commit the result", session->plan->path);
}

static bool read_source_date_epoch(int64_t *out, struct error *err)
{
	struct str text = str_from(getenv("SOURCE_DATE_EPOCH"));
	uint64_t seconds = 0;

	if (text.len && (!str_to_uint(text, 10, &seconds) || seconds > INT64_MAX))
		return fail(err, FAULT_INPUT,
			    "SOURCE_DATE_EPOCH must be seconds since 1970, not \"%s\"", text.ptr);
	*out = text.len ? (int64_t)seconds : -1;
	return true;
}

static bool resolve_and_save(struct app *app, struct lock_session *session, struct error *err)
{
	struct lock_options *options = &session->options;
	struct arena *arena = &app->arena;
	struct lock lock;
	const struct locking locking = lock_session_locking(app, session);
	AUTO(phase) phase = phase_begin(app->reporter, "locking");

	if (!read_source_date_epoch(&options->source_date_epoch, err) ||
	    !locking_resolve(&locking, &session->lock, &lock, err))
		return false;
	struct str text = lock_format(arena, &lock);
	const char *path = session->plan->lock_path;

	/* What is built is what was written, as the next run will read it. */
	if (!lock_parse(arena, path, text, &lock, err) ||
	    !plan_check_lock(session->plan, &lock, err))
		return false;
	bool is_new = !str_eq(text, session->text);

	if (!lock_save(session->ctx->store, &lock, path, is_new ? text : str_from(""), err))
		return false;
	if (is_new)
		report(app->reporter, REPORT_NOTE, "wrote %s, with %zu pins", path, lock.pins.len);
	if (session->existed && lock.format != session->lock.format)
		report(app->reporter, REPORT_NOTE,
		       "%s now has format %u, so its image has a new digest", path, lock.format);
	session->changes = lock_changes(arena, &session->lock, &lock);
	session->lock = lock;
	session->text = text;
	session->staleness.len = 0;
	return true;
}

static bool may_write(const struct lock_session *session)
{
	return session->policy == LOCK_REFRESH ||
	       (session->policy == LOCK_ONLY_CREATE && !session->existed);
}

static bool is_due(const struct lock_session *session)
{
	const struct lock_options *options = &session->options;

	return session->staleness.len || options->upgrade || options->runs_steps ||
	       options->update_all || options->security_only || options->updating.len;
}

/* Siblings that are built side by side all want their parent locked, and must get the same lock. */
static bool claim_lock(struct app *app, struct lock_session *session, struct store_claim *claim,
		       struct error *err)
{
	struct digest key = digest_of(str_from(plan_identity(session->plan)));
	const struct str before = session->text;

	store_claim_take(claim, session->ctx->store, &(struct digests){ .items = &key, .len = 1 },
			 app->reporter, session->plan->lock_path);
	if (!read_lock(app, session, err))
		return false;
	if (str_eq(before, session->text))
		return true;
	session->staleness = (struct strings){ 0 };
	return judge(app, session, err);
}

bool lock_session_settle(struct app *app, struct lock_session *session, struct error *err)
{
	AUTO(store_claim) claim = { 0 };

	if (may_write(session) && is_due(session) && !claim_lock(app, session, &claim, err))
		return false;
	if (may_write(session) && is_due(session))
		return resolve_and_save(app, session, err);
	return require_fresh(app, session, err) &&
	       plan_check_lock(session->plan, &session->lock, err);
}

void lock_session_report_changes(struct app *app, const struct lock_session *session)
{
	vec_each (change, &session->changes)
		if (session->existed)
			report(app->reporter, REPORT_NOTE, "  %s",
			       pin_change_text(&app->arena, change));
}

static const char *change_text(struct arena *arena, const struct pin_change *change)
{
	const struct pin *from = change->from, *to = change->to, *pin = pin_change_subject(change);

	if (!from || !to)
		return arena_printf(arena, "%c %s %s", to ? '+' : '-', pin->name, pin->version);
	if (streq(from->version, to->version))
		return arena_printf(arena, "! %s %s is now another file", to->name, to->version);
	return arena_printf(arena, "~ %s %s -> %s", to->name, from->version, to->version);
}

const char *pin_change_text(struct arena *arena, const struct pin_change *change)
{
	const char *text = change_text(arena, change), *stage = pin_change_subject(change)->stage;

	return stage ? arena_printf(arena, "%s (stage %s)", text, stage) : text;
}
