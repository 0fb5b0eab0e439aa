#include "audit/lock_inventory.h"
#include "audit/vulnerable_pins.h"
#include "cli/audit_operand.h"
#include "cli/command.h"
#include "cli/lock_session.h"
#include "cli/report/page.h"

struct lock_args {
	const char *context, *format;
	struct strings platforms, databases, waived;
	bool update, security_only, check, verify;
};

static cJSON *change_json(const struct pin_change *change)
{
	const struct pin *pin = pin_change_subject(change);
	bool moved = change->from && change->to;

	return JSON_OBJECT({ "ecosystem", json_string(pin->ecosystem) },
			   { "name", json_string(pin->name) },
			   { "version", moved ? NULL : json_string(pin->version) },
			   { "from", moved ? json_string(change->from->version) : NULL },
			   { "to", moved ? json_string(change->to->version) : NULL });
}

static void show_changes(struct app *app, const struct lock_session *session, bool existed)
{
	if (!app->json) {
		vec_each (change, &session->changes)
			if (existed)
				app_print(app, "%s", pin_change_text(&app->arena, change));
		if (existed && !session->changes.len)
			report(app->reporter, REPORT_NOTE, "no pin changed");
		return;
	}
	cJSON *added = cJSON_CreateArray(), *removed = cJSON_CreateArray(),
	      *changed = cJSON_CreateArray();

	vec_each (change, &session->changes)
		json_append(!change->from ? added
			    : !change->to ? removed
					  : changed,
			    change_json(change));
	app_print_json(app,
		       JSON_OBJECT({ "lock", json_string(session->recipe->lock_path) },
				   { "pins", json_int(session->lock.pins.len) }, { "added", added },
				   { "removed", removed }, { "changed", changed }));
}

static bool check(struct app *app, const struct lock_args *args, const struct lock_session *session,
		  struct error *err)
{
	const char *path = session->recipe->lock_path;
	struct strings problems = { 0 };
	struct build_context ctx;

	if (!lock_session_require_fresh(app, session, err))
		return false;
	if (args->verify &&
	    !(app_open_build_context(app, &ctx, err) &&
	      locking_verify(&app->arena, &ctx, session->recipe, &session->lock, &problems, err)))
		return false;
	if (problems.len) {
		fail(err, FAULT_REJECTED, "%s: the mirrors do not confirm %zu of its pins", path,
		     problems.len);
		error_set_detail(err, "%s", strings_join(&app->arena, &problems, "\n"));
		return fail_hint(err, "move a superseded pin with --update NAME; a differing one "
				      "may have been tampered with");
	}
	if (app->json)
		app_print_json(app, JSON_OBJECT({ "lock", json_string(path) },
						{ "pins", json_int(session->lock.pins.len) },
						{ "verified", json_bool(args->verify) }));
	else if (args->verify)
		app_print(app, "%s: the mirrors confirm all %zu pins", path,
			  session->lock.pins.len);
	else
		app_print(app, "%s is up to date", path);
	return true;
}

static struct snapshot snapshot_of_lock(struct app *app, const struct lock *lock, const char *label)
{
	const struct platform *platform = lock->platforms.len ? lock->platforms.items[0] : NULL;

	return (struct snapshot){ label, lock_inventory(&app->arena, lock, platform),
				  .is_lock = true };
}

/* @advisories is NULL without --db. */
static bool show_markdown(struct app *app, const struct lock *old,
			  const struct lock_session *session, const struct scan_options *advisories,
			  struct error *err)
{
	const char *path = session->recipe->lock_path;
	struct snapshot from =
		snapshot_of_lock(app, old, arena_printf(&app->arena, "%s before", path));
	struct snapshot to =
		snapshot_of_lock(app, &session->lock, arena_printf(&app->arena, "%s after", path));
	struct comparison comparison;

	if (!comparison_begin(&app->arena, &from, &to, &comparison, err) ||
	    (advisories && !comparison_add_advisories(&app->arena, &comparison, advisories, err)))
		return false;
	struct page page = page_of_comparison(&app->arena, &comparison);

	page_print_markdown(app, &page);
	return true;
}

static bool find_vulnerable(struct app *app, const struct lock_args *args,
			    struct lock_session *session, struct scan_options *advisories,
			    struct error *err)
{
	const struct inventory locked = snapshot_of_lock(app, &session->lock, NULL).inventory;

	return audit_flag_database(app, &args->databases, (const struct inventory *[]){ &locked },
				   1, advisories, err) &&
	       vulnerable_pins(&app->arena, &session->lock, advisories, &session->options.updating,
			       err);
}

static bool update(struct app *app, const struct lock_args *args, struct lock_session *session,
		   struct error *err)
{
	const struct lock old = session->lock;
	struct scan_options advisories = { .waived = args->waived };
	struct build_context ctx;

	session->options.updating =
		(struct strings){ app->operands.items + 1, app->operands.len - 1 };
	session->options.update_all =
		args->update && !args->security_only && app->operands.len == 1;
	session->options.security_only = args->security_only;
	if (!app_open_build_context(app, &ctx, err) ||
	    (args->databases.len && !find_vulnerable(app, args, session, &advisories, err)) ||
	    !lock_session_refresh(app, &ctx, session, err))
		return false;
	if (args->security_only && !args->databases.len &&
	    (lock_request(&old, "python") || lock_request(&old, "npm")))
		report(app->reporter, REPORT_WARNING,
		       "only Debian has a security suite; give --db to move Python and npm pins "
		       "too");
	if (streq(args->format, "markdown"))
		return show_markdown(app, &old, session, args->databases.len ? &advisories : NULL,
				     err);
	show_changes(app, session, old.platforms.len);
	return true;
}

static bool check_flags(struct app *app, const struct lock_args *args, struct error *err)
{
	bool has_names = app->operands.len > 1;

	if (args->update && (args->check || args->verify))
		return fail(err, FAULT_USAGE,
			    "--update changes the lock, so it cannot go with --check or --verify");
	if (has_names && !args->update)
		return fail(err, FAULT_USAGE,
			    "lock takes one recipe; package names go with --update");
	if (args->security_only && (!args->update || has_names))
		return fail(err, FAULT_USAGE,
			    "--security-only goes with --update, and with no names");
	if (args->databases.len && !args->security_only)
		return fail(err, FAULT_USAGE, "--db goes with --update --security-only");
	if (args->format && !strings_contain(&STRINGS("text", "json", "markdown"), args->format))
		return fail(err, FAULT_USAGE, "--format must be text, json or markdown");
	return app_take_format(app, args->format, err);
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct lock_args *args = arguments;
	struct lock_session session;
	struct recipe recipe;

	if (!check_flags(app, args, err) ||
	    !recipe_load(&app->arena, app->operands.items[0], args->context, &recipe, err) ||
	    !lock_session_open(app, &recipe, &args->platforms, &session, err))
		return false;
	return args->check || args->verify ? check(app, args, &session, err)
					   : update(app, args, &session, err);
}

#define ARG(member) offsetof(struct lock_args, member)

static const struct flag flags[] = {
	{ "update", FLAG_SWITCH, ARG(update), NULL,
	  "move the named pins, or all, to the newest versions" },
	{ "security-only", FLAG_SWITCH, ARG(security_only), NULL,
	  "with --update: move only pins that have a security fix" },
	{ "db", FLAG_LIST, ARG(databases), "PATH", DB_FLAG_HELP },
	{ "waive", FLAG_LIST, ARG(waived), "ECOSYSTEM", WAIVE_FLAG_HELP },
	{ "format", FLAG_TEXT, ARG(format), "FORMAT",
	  "text, json, or markdown for a pull request" },
	{ "check", FLAG_SWITCH, ARG(check), NULL, "only report whether the lock is stale" },
	{ "verify", FLAG_SWITCH, ARG(verify), NULL,
	  "check that each locked package is still in its mirror's index" },
	{ "platform", FLAG_LIST, ARG(platforms), "PLATFORM", "also lock this platform" },
	{ "context", FLAG_TEXT, ARG(context), "DIR",
	  "the folder that local files must lie beneath" },
	{ 0 },
};

const struct command lock_command = {
	.name = "lock",
	.operands = "RECIPE [NAME...]",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.summary = "Pin a recipe's inputs by hash",
	.details = "Writes NAME.lock beside NAME.toml and prints what changed. Existing pins stay.",
	.uses = USES_CACHE | USES_MIRRORS,
	.flags = flags,
	.args_size = sizeof(struct lock_args),
	.run = run,
};
