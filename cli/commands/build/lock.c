#include "audit/lock_inventory.h"
#include "audit/vulnerable_pins.h"
#include "base/io/file.h"
#include "base/text/suggest.h"
#include "builder/dockerfile/dockerfile.h"
#include "builder/lock/record_steps.h"
#include "cli/audit_operand.h"
#include "cli/command.h"
#include "cli/lock_session.h"
#include "cli/plans.h"
#include "cli/report/page.h"

struct lock_args {
	struct source_flags source;
	const char *format, *isolation;
	struct strings databases, waived;
	bool update, upgrade, security_only, check, verify;
};

/* One command, which may name several recipes. */
struct lock_run {
	struct app *app;
	const struct lock_args *args;
	struct plans plans;
	struct strings names; /* of packages to update */
	struct build_context ctx;
};

static cJSON *change_json(const struct pin_change *change)
{
	const struct pin *pin = pin_change_subject(change);
	bool moved = change->from && change->to;

	return JSON_OBJECT({ "ecosystem", json_string(pin->ecosystem) },
			   { "name", json_string(pin->name) }, { "stage", json_string(pin->stage) },
			   { "version", moved ? NULL : json_string(pin->version) },
			   { "from", moved ? json_string(change->from->version) : NULL },
			   { "to", moved ? json_string(change->to->version) : NULL });
}

static cJSON *changes_json(const struct lock_session *session)
{
	cJSON *added = cJSON_CreateArray(), *removed = cJSON_CreateArray(),
	      *changed = cJSON_CreateArray();

	vec_each (change, &session->changes)
		json_append(!change->from ? added
			    : !change->to ? removed
					  : changed,
			    change_json(change));
	return JSON_OBJECT({ "lock", json_string(session->plan->lock_path) },
			   { "format", json_int(session->lock.format) },
			   { "pins", json_int(session->lock.pins.len) }, { "added", added },
			   { "removed", removed }, { "changed", changed });
}

static void show_changes(const struct lock_run *run, const struct lock_session *session)
{
	struct app *app = run->app;
	const char *prefix = run->plans.len > 1
				     ? arena_printf(&app->arena, "%s: ", session->plan->lock_path)
				     : "";

	if (!session->existed)
		return;
	vec_each (change, &session->changes)
		app_print(app, "%s%s", prefix, pin_change_text(&app->arena, change));
	if (!session->changes.len)
		report(app->reporter, REPORT_NOTE, "%sno pin changed", prefix);
}

static bool check(const struct lock_run *run, struct lock_session *session, cJSON **result,
		  struct error *err)
{
	struct app *app = run->app;
	const struct locking locking = lock_session_locking(app, session);
	const char *path = session->plan->lock_path;
	struct strings problems = { 0 };

	if (!lock_session_settle(app, session, err) ||
	    (run->args->verify && !locking_verify(&locking, &session->lock, &problems, err)))
		return false;
	if (problems.len) {
		fail(err, FAULT_REJECTED, "%s: the mirrors do not confirm %zu of its pins", path,
		     problems.len);
		error_set_detail(err, "%s", strings_join(&app->arena, &problems, "\n"));
		return fail_hint(err, "move a superseded pin with --update NAME; a differing one "
				      "may have been tampered with");
	}
	if (app->json)
		*result = JSON_OBJECT({ "lock", json_string(path) },
				      { "pins", json_int(session->lock.pins.len) },
				      { "verified", json_bool(run->args->verify) });
	else if (run->args->verify)
		app_print(app, "%s: the mirrors confirm all %zu pins", path,
			  session->lock.pins.len);
	else
		app_print(app, "%s is up to date", path);
	return true;
}

static struct snapshot snapshot_of_lock(struct app *app, const struct lock *lock, const char *label)
{
	const struct platform *platform = lock->platforms.len ? lock->platforms.items[0] : NULL;

	return (struct snapshot){ .label = label,
				  .inventory = lock_inventory(&app->arena, lock, platform),
				  .is_lock = true };
}

/* @advisories is NULL without --db. */
static bool show_markdown(struct app *app, const struct lock *old,
			  const struct lock_session *session, const struct scan_options *advisories,
			  struct error *err)
{
	const char *path = session->plan->lock_path;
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

static bool update(const struct lock_run *run, struct lock_session *session, cJSON **result,
		   struct error *err)
{
	const struct lock_args *args = run->args;
	const struct lock old = session->lock;
	struct scan_options advisories = { .waived = args->waived };
	struct app *app = run->app;

	vec_each (name, &run->names)
		if (pins_find(&old.pins, *name))
			strings_push(&app->arena, &session->options.updating, *name);
	session->options.update_all = args->update && !args->security_only && !run->names.len;
	session->options.security_only = args->security_only;
	session->options.upgrade = args->upgrade;
	session->options.runs_steps = lock_request(&old, RECORD_REQUEST);
	/* Resolving would do this, but a lock that is up to date says nothing of local files. */
	if (!session->staleness.len && !plan_prepare(session->ctx, session->plan, err))
		return false;
	if ((args->databases.len && !find_vulnerable(app, args, session, &advisories, err)) ||
	    !lock_session_settle(app, session, err))
		return false;
	if (args->security_only && !args->databases.len &&
	    (lock_request(&old, "python") || lock_request(&old, "npm")))
		report(app->reporter, REPORT_WARNING,
		       "only Debian has a security suite; give --db to move Python and npm pins "
		       "too");
	if (streq(args->format, "markdown"))
		return show_markdown(app, &old, session, args->databases.len ? &advisories : NULL,
				     err);
	if (app->json)
		*result = changes_json(session);
	else
		show_changes(run, session);
	return true;
}

static bool add_pin_names(struct arena *arena, const struct plan *plan, struct strings *names,
			  struct error *err)
{
	struct lock lock;

	if (!locking_read(arena, plan, &lock, &(struct str){ 0 }, err))
		return false;
	vec_each (pin, &lock.pins)
		strings_push(arena, names, pin->name);
	return true;
}

static bool fail_unknown_name(const struct lock_run *run, const char *name,
			      const struct strings *known, struct error *err)
{
	struct arena *arena = &run->app->arena;
	const char *near = suggest(arena, name, known);

	fail(err, FAULT_INPUT, "%s no package \"%s\" to update",
	     run->plans.len > 1 ? "the locks have" : "the lock has", name);
	vec_each (plan, &run->plans) {
		const struct plans ancestors = plan_ancestors(arena, *plan);

		vec_each (ancestor, &ancestors) {
			struct strings inherited = { 0 };
			AUTO(error) unreadable = { 0 };

			if (add_pin_names(arena, *ancestor, &inherited, &unreadable) &&
			    strings_contain(&inherited, name))
				return fail_hint(err, "it comes from %s; name that recipe too",
						 (*ancestor)->path);
		}
	}
	return near ? fail_hint(err, "did you mean %s?", near)
		    : fail_hint(err, "to add a package, name it in the recipe or Dockerfile");
}

/* Before any lock is written. */
static bool check_names(const struct lock_run *run, struct error *err)
{
	struct strings known = { 0 };

	vec_each (plan, &run->plans)
		if (run->names.len && !add_pin_names(&run->app->arena, *plan, &known, err))
			return false;
	strings_sort_unique(&known);
	vec_each (name, &run->names)
		if (!strings_contain(&known, *name))
			return fail_unknown_name(run, *name, &known, err);
	return true;
}

static bool check_flags(struct app *app, const struct lock_args *args, bool has_names,
			struct error *err)
{
	if ((args->upgrade || args->update) && (args->check || args->verify))
		return fail(err, FAULT_USAGE,
			    "%s changes the lock, so it cannot go with --check or --verify",
			    args->upgrade ? "--upgrade" : "--update");
	if (has_names && !args->update)
		return fail(err, FAULT_USAGE,
			    "a recipe's name ends in .toml; package names go with --update");
	if (args->security_only && (!args->update || has_names))
		return fail(err, FAULT_USAGE,
			    "--security-only goes with --update, and with no names");
	if (args->databases.len && !args->security_only)
		return fail(err, FAULT_USAGE, "--db goes with --update --security-only");
	return app_take_format(app, args->format, STRINGS("text", "json", "markdown"), err);
}

static bool lock_each(struct lock_run *run, cJSON **results, struct error *err)
{
	const struct lock_args *args = run->args;
	const size_t *order = plans_order(&run->app->arena, &run->plans);
	bool only_checks = args->check || args->verify,
	     needs_context = !args->check || args->verify;

	vec_each (plan, &run->plans)
		needs_context |= (*plan)->parents.len > 0;
	if (needs_context &&
	    !plans_open_for_locking(run->app, &run->plans, args->isolation, &run->ctx, err))
		return false;
	for (size_t turn = 0; turn < run->plans.len; turn++) {
		struct lock_session session = { .plan = run->plans.items[order[turn]],
						.ctx = needs_context ? &run->ctx : NULL,
						.policy = only_checks ? LOCK_REQUIRE_FRESH
								      : LOCK_REFRESH,
						.platform_flags = args->source.platforms };

		if (!lock_session_open(run->app, &session, err) ||
		    !(only_checks ? check : update)(run, &session, &results[order[turn]], err))
			return false;
	}
	return true;
}

/* A package may be called anything, so with --update a further recipe must also exist. */
static bool is_recipe(const struct lock_args *args, const char *operand)
{
	if (!args->update && file_is_folder(operand))
		return true;
	return (ends_with(operand, ".toml") || dockerfile_is_named(operand)) &&
	       (!args->update || file_exists(operand));
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	struct lock_run run = { .app = app, .args = arguments };
	struct strings paths = { 0 };

	vec_each (operand, &app->operands)
		strings_push(&app->arena,
			     !paths.len || is_recipe(run.args, *operand) ? &paths : &run.names,
			     *operand);
	if (!check_flags(app, run.args, run.names.len, err) ||
	    !plans_load(app, &paths, &run.args->source, &run.plans, err) || !check_names(&run, err))
		return false;
	cJSON **results = arena_array(&app->arena, cJSON *, paths.len);
	bool locked = lock_each(&run, results, err);
	AUTO_JSON all = json_array(results, paths.len);

	if (locked && app->json)
		app_print_json(app, paths.len == 1 ? cJSON_Duplicate(results[0], true)
						   : JSON_OBJECT({ "results",
								   cJSON_Duplicate(all, true) }));
	return locked;
}

#define ARG(member) offsetof(struct lock_args, member)

static const struct flag flags[] = {
	{ "update", FLAG_SWITCH, ARG(update), NULL,
	  "update the named packages, or all, to their newest versions" },
	{ "upgrade", FLAG_SWITCH, ARG(upgrade), NULL,
	  "convert the lock to the newest format, keeping its versions" },
	{ "security-only", FLAG_SWITCH, ARG(security_only), NULL,
	  "with --update: update only packages that have a security fix" },
	{ "db", FLAG_LIST, ARG(databases), "PATH", DB_FLAG_HELP },
	{ "waive", FLAG_LIST, ARG(waived), "ECOSYSTEM", WAIVE_FLAG_HELP },
	{ "format", FLAG_TEXT, ARG(format), "FORMAT",
	  "text, json, or markdown for a pull request" },
	{ "check", FLAG_SWITCH, ARG(check), NULL, "only report whether the lock is stale" },
	{ "verify", FLAG_SWITCH, ARG(verify), NULL,
	  "check that each locked package is still in its mirror's index" },
	{ "platform", FLAG_LIST, ARG(source.platforms), "PLATFORM", "also lock this platform" },
	SOURCE_FLAGS,
	{ "isolation", FLAG_TEXT, ARG(isolation), "KIND", ISOLATION_FLAG_HELP },
	{ 0 },
};

const struct command lock_command = {
	.name = "lock",
	.operands = "RECIPE... [NAME...]",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.summary = "Pin every input of a Dockerfile or recipe by hash",
	.details = "Writes NAME.lock beside NAME.toml, or Dockerfile.lock beside a Dockerfile,\n"
		   "and prints what changed. Locked versions are kept unless you pass --update.\n"
		   "With several recipes, parents are locked first.",
	.uses = USES_CACHE | USES_MIRRORS,
	.flags = flags,
	.args_size = sizeof(struct lock_args),
	.run = run,
};
