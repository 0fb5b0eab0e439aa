#include "base/text/units.h"
#include "builder/lock/kept.h"
#include "builder/lock/recording.h"
#include "builder/lock/vendor_registry.h"
#include "cli/command.h"
#include "cli/lock_session.h"
#include "cli/plans.h"

struct vendor_args {
	struct source_flags source;
	const char *output, *isolation;
	bool locked;
};

static bool gather_locks(struct app *app, const struct vendor_args *args,
			 const struct build_context *ctx, const struct plan *plan,
			 struct vendored_locks *locks, struct error *err)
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
	vec_push(&app->arena, locks,
		 { .name = plan->lock_name, .text = session.text, .pins = session.lock.pins });
	vec_each (ancestor, &ancestors) {
		const struct family_member *member = family_find(&app->family, *ancestor);

		vec_push(&app->arena, locks,
			 { .name = (*ancestor)->lock_name,
			   .text = member->lock_text,
			   .pins = member->lock.pins });
	}
	return true;
}

static bool vendor_to_folder(const struct build_context *ctx, const struct vendored_locks *locks,
			     const char *folder, struct vendoring *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct pins pins = { 0 };

	vec_each (lock, locks)
		vec_each (pin, &lock->pins)
			vec_push(&scratch, &pins, *pin);
	return vendor_pins(ctx, &pins, folder, out, err);
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct vendor_args *args = arguments;
	struct build_context ctx;
	struct plans plans = { 0 };
	struct vendored_locks locks = { 0 };
	struct repository *registry = NULL;
	struct vendoring done;

	if (!args->output) {
		fail(err, FAULT_USAGE, "vendor needs a folder to copy into");
		return fail_hint(err, "name one with -o DIR");
	}
	if (!plans_load(app, &app->operands, &args->source, &plans, err) ||
	    !plans_open_for_locking(app, &plans, args->isolation, &ctx, err))
		return false;
	if (starts_with(args->output, VENDOR_REGISTRY_PREFIX) &&
	    !app_open_repository(app, args->output, true, &registry, err))
		return false;
	vec_each (plan, &plans)
		if (!gather_locks(app, args, &ctx, *plan, &locks, err))
			return false;
	if (!(registry ? vendor_to_registry(&ctx, &locks, registry, &done, err)
		       : vendor_to_folder(&ctx, &locks, args->output, &done, err)))
		return false;
	if (app->json) {
		app_print_json(
			app,
			JSON_OBJECT({ "folder", registry ? NULL : json_string(args->output) },
				    { "repository", registry ? json_string(registry->name) : NULL },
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
	{ "output", FLAG_TEXT, ARG(output), "DIR", "the vendor folder, or docker://REPOSITORY",
	  'o' },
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
	.summary = "Copy every locked input into a folder or registry",
	.details =
		"Files are named by hash and never removed, so many locks can share the folder.\n"
		"With --mirrors DIR, a build then needs no network.",
	.uses = USES_CACHE | USES_MIRRORS,
	.flags = flags,
	.args_size = sizeof(struct vendor_args),
	.run = run,
};
