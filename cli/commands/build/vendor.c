#include "builder/lock/vendor.h"
#include "base/text/units.h"
#include "builder/lock/recording.h"
#include "cli/command.h"
#include "cli/lock_session.h"
#include "cli/plans.h"

struct vendor_args {
	struct source_flags source;
	const char *output, *isolation;
	bool locked;
};

static bool gather_pins(struct app *app, const struct vendor_args *args,
			const struct build_context *ctx, const struct plan *plan, struct pins *pins,
			struct error *err)
{
	struct lock_session session = {
		.plan = plan, .ctx = ctx, .policy = args->locked ? LOCK_REQUIRE_FRESH : LOCK_REFRESH
	};
	const struct plans ancestors = plan_ancestors(&app->arena, plan);

	if (!lock_session_open(app, &session, err) || !lock_session_settle(app, &session, err))
		return false;
	/* A small file may have changed under its URL, and be left only beside the lock. */
	if (!recordings_list_kept(&app->arena, ctx->store, &session.lock, &(struct kept_files){ 0 },
				  err))
		return false;
	vec_each (pin, &session.lock.pins)
		vec_push(&app->arena, pins, *pin);
	vec_each (ancestor, &ancestors)
		vec_each (pin, &family_find(&app->family, *ancestor)->lock.pins)
			vec_push(&app->arena, pins, *pin);
	return true;
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct vendor_args *args = arguments;
	struct build_context ctx;
	struct plans plans = { 0 };
	struct pins pins = { 0 };
	struct vendoring done;

	if (!args->output) {
		fail(err, FAULT_USAGE, "vendor needs a folder to copy into");
		return fail_hint(err, "name one with -o DIR");
	}
	if (!plans_load(app, &app->operands, &args->source, &plans, err) ||
	    !plans_open_for_locking(app, &plans, args->isolation, &ctx, err))
		return false;
	vec_each (plan, &plans)
		if (!gather_pins(app, args, &ctx, *plan, &pins, err))
			return false;
	if (!vendor_pins(&ctx, &pins, args->output, &done, err))
		return false;
	if (app->json) {
		app_print_json(app, JSON_OBJECT({ "folder", json_string(args->output) },
						{ "files", json_int(done.files) },
						{ "bytes", json_int(done.size) },
						{ "added", json_int(done.added) },
						{ "added_bytes", json_int(done.added_size) }));
		return true;
	}
	app_print(app, "%s holds %s, %s; %zu added now", args->output,
		  count_of(&app->arena, done.files, "locked file"), size_format(done.size).text,
		  done.added);
	report(app->reporter, REPORT_NOTE, "build from it with: imgbuild %s --mirrors %s",
	       strings_join(&app->arena, &app->operands, " "), args->output);
	return true;
}

#define ARG(member) offsetof(struct vendor_args, member)

static const struct flag flags[] = {
	{ "output", FLAG_TEXT, ARG(output), "DIR", "the vendor folder", 'o' },
	{ "locked", FLAG_SWITCH, ARG(locked), NULL, "fail rather than write or change the lock" },
	SOURCE_FLAGS,
	{ "isolation", FLAG_TEXT, ARG(isolation), "KIND", ISOLATION_FLAG_HELP },
	{ 0 },
};

const struct command vendor_command = {
	.name = "vendor",
	.operands = "RECIPE...",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.summary = "Copy every locked input into a folder that serves as a mirror",
	.details =
		"Files are named by hash and never removed, so many locks can share the folder.\n"
		"With --mirrors DIR, a build then needs no network.",
	.uses = USES_CACHE | USES_MIRRORS,
	.flags = flags,
	.args_size = sizeof(struct vendor_args),
	.run = run,
};
