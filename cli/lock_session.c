#include "cli/lock_session.h"

#include "base/io/file.h"
#include "base/io/user_file.h"

static bool read_platform_flags(struct app *app, const struct strings *flags,
				struct lock_session *session, struct error *err)
{
	const struct recipe *recipe = session->recipe;

	vec_each (flag, flags) {
		for (struct str rest = str_from(*flag), name; str_next(&rest, ',', &name);) {
			const struct platform *platform;

			if (!platform_parse(str_dup(&app->arena, name), &platform, err)) {
				err->fault = FAULT_USAGE;
				return fail_within(err, "--platform");
			}
			if (recipe->platforms.len &&
			    !platforms_contain(&recipe->platforms, platform)) {
				fail(err, FAULT_INPUT, "%s is not for %s", recipe->path,
				     platform->name);
				return fail_hint(err, "add it to \"platforms\" in [image]");
			}
			platforms_add(&app->arena, &session->options.platforms, platform);
		}
	}
	return true;
}

bool lock_session_open(struct app *app, const struct recipe *recipe,
		       const struct strings *platform_flags, struct lock_session *out,
		       struct error *err)
{
	*out = (struct lock_session){ recipe };
	return read_platform_flags(app, platform_flags, out, err) &&
	       locking_read(&app->arena, recipe, &out->lock, &out->text, err) &&
	       locking_staleness(&app->arena, recipe, &out->lock, &out->options, &out->staleness,
				 err);
}

bool lock_session_require_fresh(struct app *app, const struct lock_session *session,
				struct error *err)
{
	if (!session->staleness.len)
		return true;
	fail(err, FAULT_INPUT, "%s is stale: %s", session->recipe->lock_path,
	     strings_join(&app->arena, &session->staleness, "; "));
	err->reason = "stale_lock";
	return fail_hint(err, "run `imgbuild lock %s` and commit the result",
			 session->recipe->path);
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

bool lock_session_refresh(struct app *app, const struct build_context *ctx,
			  struct lock_session *session, struct error *err)
{
	struct lock_options *options = &session->options;
	struct arena *arena = &app->arena;
	struct lock lock;

	if (!session->staleness.len && !options->update_all && !options->security_only &&
	    !options->updating.len)
		return true;
	if (!read_source_date_epoch(&options->source_date_epoch, err) ||
	    !locking_resolve(arena, ctx, session->recipe, &session->lock, options, &lock, err))
		return false;
	struct str text = lock_format(arena, &lock);
	const char *path = session->recipe->lock_path;

	/* What is built is what was written, as the next run will read it. */
	if (!lock_parse(arena, path, text, &lock, err))
		return false;
	if (!str_eq(text, session->text)) {
		if (!file_replace(path, text, err))
			return false;
		report(app->reporter, REPORT_NOTE, "wrote %s, with %zu pins", path, lock.pins.len);
	}
	session->changes = lock_changes(arena, &session->lock, &lock);
	session->lock = lock;
	session->text = text;
	session->staleness.len = 0;
	return true;
}

const char *pin_change_text(struct arena *arena, const struct pin_change *change)
{
	const struct pin *from = change->from, *to = change->to, *pin = pin_change_subject(change);

	if (!from || !to)
		return arena_printf(arena, "%c %s %s", to ? '+' : '-', pin->name, pin->version);
	if (streq(from->version, to->version))
		return arena_printf(arena, "! %s %s is now another file", to->name, to->version);
	return arena_printf(arena, "~ %s %s -> %s", to->name, from->version, to->version);
}
