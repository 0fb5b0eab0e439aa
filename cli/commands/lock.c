#include "cli/command.h"
#include "cli/lock_session.h"

struct lock_args {
	const char *context;
	struct strings platforms;
	bool update, check, verify;
};

static cJSON *change_json(const struct pin_change *change)
{
	const struct pin *pin = change->to ?: change->from;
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
	struct workshop workshop;

	if (!lock_session_require_fresh(app, session, err))
		return false;
	if (args->verify && !(app_open_workshop(app, &workshop, err) &&
			      locking_verify(&app->arena, &workshop, session->recipe,
					     &session->lock, &problems, err)))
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

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct lock_args *args = arguments;
	const struct strings names = { app->operands.items + 1, app->operands.len - 1 };
	struct lock_session session;
	struct workshop workshop;
	struct recipe recipe;

	if (args->update && (args->check || args->verify))
		return fail(err, FAULT_USAGE,
			    "--update changes the lock, so it cannot go with --check or --verify");
	if (names.len && !args->update)
		return fail(err, FAULT_USAGE,
			    "lock takes one recipe; package names go with --update");
	if (!recipe_load(&app->arena, app->operands.items[0], args->context, &recipe, err) ||
	    !lock_session_open(app, &recipe, &args->platforms, &session, err))
		return false;
	if (args->check || args->verify)
		return check(app, args, &session, err);
	bool existed = session.text.len;

	session.options.update_all = args->update && !names.len;
	session.options.updating = names;
	if (!app_open_workshop(app, &workshop, err) ||
	    !lock_session_refresh(app, &workshop, &session, err))
		return false;
	show_changes(app, &session, existed);
	return true;
}

#define ARG(member) offsetof(struct lock_args, member)

static const struct flag flags[] = {
	{ "update", FLAG_SWITCH, ARG(update), NULL,
	  "move the named pins, or all, to the newest versions" },
	{ "check", FLAG_SWITCH, ARG(check), NULL, "only report whether the lock is stale" },
	{ "verify", FLAG_SWITCH, ARG(verify), NULL,
	  "hold each pin against its mirror's own index" },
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
