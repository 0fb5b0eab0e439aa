/* release promote, rollback and deprecate: the commands that sign. */
#include "gate/channels/release.h"

#include "base/text/units.h"
#include "cli/command.h"
#include "cli/gate.h"
#include "cli/image_operand.h"
#include "cli/key_flag.h"

#include <inttypes.h>
#include <time.h>

struct release_args {
	const char *policy, *key, *to, *reason, *date;
	bool accept_gap, dry_run;
};

struct session {
	struct policy policy;
	struct key key;
	struct releaser releaser;
};

static void session_release(struct session *session)
{
	policy_release(&session->policy);
	key_release(&session->key);
}

static bool session_open(struct app *app, const struct release_args *args, struct session *out,
			 struct error *err)
{
	if (!args->policy || !args->key)
		return fail(
			err, FAULT_USAGE,
			"a release needs --policy FILE to be judged by, and --key KEY to sign it");
	out->releaser = (struct releaser){
		.options = gate_options(app, &out->policy),
		.key = &out->key,
		.store = &app->store,
		.reporter = app->reporter,
		.reason = args->reason,
		.accept_gap = args->accept_gap,
		.dry_run = args->dry_run,
	};
	if (!policy_load(&app->arena, args->policy, &out->policy, err))
		return false;
	if (app->sigstore.signing_config && !app->sigstore.trusted_root && out->policy.root)
		app->sigstore.trusted_root = out->policy.root->path;
	return key_flag_load_private(app, args->key, &out->key, err) && app_open_store(app, err);
}

static bool open_channel(struct app *app, const struct session *session, const char *name,
			 struct channel *out, struct error *err)
{
	struct registry_settings settings = *app_registry_settings(app);

	settings.will_write = !session->releaser.dry_run;
	return channel_open(&app->arena, &settings, name, &session->policy, out, err);
}

static cJSON *outcome_json(const struct channel *channel, const struct release_outcome *outcome)
{
	cJSON *changes = cJSON_CreateObject(), *scores = cJSON_CreateObject();

	vec_each (platform, &outcome->scores)
		json_add(scores, platform->platform, score_changes_to_json(&platform->scores));
	vec_each (platform, &outcome->changes)
		json_add(changes, platform->platform, package_changes_to_json(&platform->packages));
	return JSON_OBJECT(
		{ "channel", json_string(channel->name) }, { "digest", json_digest(&outcome->to) },
		{ "replaces", digest_is_set(&outcome->from) ? json_digest(&outcome->from) : NULL },
		{ "sequence", outcome->sequence ? json_int(outcome->sequence) : NULL },
		{ "changes", changes }, { "scores", json_unless_empty(scores) });
}

static void show_scores(struct app *app, const struct platform_scores *platform)
{
	struct arena *arena = &app->arena;

	vec_each (change, &platform->scores) {
		app_print(app, "%s: %s %s", platform->platform, change->harness,
			  score_change_summary(arena, change));
		vec_each (flip, &change->flips)
			app_print(app, "  %c %s %s -> %s", flip->to < flip->from ? '-' : '+',
				  flip->task, score_text(arena, flip->from),
				  score_text(arena, flip->to));
	}
}

static void show_outcome(struct app *app, const struct channel *channel,
			 const struct release_outcome *outcome)
{
	if (app->json) {
		app_print_json(app, outcome_json(channel, outcome));
		return;
	}
	if (digest_is_set(&outcome->from) && !digest_eq(&outcome->from, &outcome->to))
		app_print(app, "from %s%s", digest_name(&outcome->from).text,
			  outcome->changes.len ? "" : ", with no signed SBOMs to compare");
	vec_each (platform, &outcome->changes) {
		app_print(app, "%s: %s", platform->platform,
			  package_changes_summary(&app->arena, &platform->packages));
		vec_each (change, &platform->packages)
			app_print(app, "  %s", package_change_text(&app->arena, change));
	}
	vec_each (platform, &outcome->scores)
		show_scores(app, platform);
	if (outcome->sequence)
		app_print(app, "%s holds %s, by record %" PRIu64, channel->name,
			  digest_name(&outcome->to).text, outcome->sequence);
	else
		app_print(app, "%s would hold %s", channel->name, digest_name(&outcome->to).text);
}

static bool promote(struct app *app, const void *arguments, struct error *err)
{
	const struct release_args *args = arguments;
	AUTO(session) session = { 0 };
	struct release_outcome outcome;
	struct channel channel;
	struct image image;

	if (!args->to)
		return fail(err, FAULT_USAGE, "name the channel with --to REPOSITORY:TAG");
	if (!session_open(app, args, &session, err) ||
	    !image_operand_read(app, app->operands.items[0], &image, err))
		return false;
	if (!open_channel(app, &session, args->to, &channel, err) ||
	    !release_promote(&app->arena, &session.releaser, &image, &channel, &outcome, err))
		return false;
	show_outcome(app, &channel, &outcome);
	return true;
}

static bool roll_back(struct app *app, const void *arguments, struct error *err)
{
	AUTO(session) session = { 0 };
	struct release_outcome outcome;
	struct channel channel;

	if (!session_open(app, arguments, &session, err) ||
	    !open_channel(app, &session, app->operands.items[0], &channel, err) ||
	    !release_roll_back(&app->arena, &session.releaser, &channel, &outcome, err))
		return false;
	show_outcome(app, &channel, &outcome);
	return true;
}

/* A bare date is its first moment in UTC. */
static bool parse_date(struct arena *arena, const char *text, int64_t *out, struct error *err)
{
	return time_parse(text, out) ||
	       time_parse(arena_printf(arena, "%sT00:00:00Z", text), out) ||
	       fail(err, FAULT_USAGE,
		    "--date must be like 2030-01-31 or 2030-01-31T12:00:00Z, not \"%s\"", text);
}

static bool deprecate(struct app *app, const void *arguments, struct error *err)
{
	const struct release_args *args = arguments;
	struct deprecation deprecation = { .reason = args->reason, .from = time(NULL) };
	struct arena *arena = &app->arena;
	AUTO(session) session = { 0 };
	struct strings channels = { 0 };
	struct repository *repository;
	struct reference reference;
	struct image image;

	if (!str_trim(str_from(args->reason)).len)
		return fail(err, FAULT_USAGE, "say why with --reason TEXT");
	if ((args->date && !parse_date(arena, args->date, &deprecation.from, err)) ||
	    !session_open(app, args, &session, err) ||
	    !image_operand_open_registry(app, app->operands.items[0], &reference, &repository, err))
		return false;
	if (!reference.tag && !digest_is_set(&reference.digest))
		return fail(
			err, FAULT_USAGE,
			"a deprecation cannot be undone, so name the image by its tag or digest");
	if (!image_read(arena, repository, reference_target(arena, &reference), &image, err) ||
	    !release_deprecate(arena, &session.releaser, &image, reference.tag, deprecation.from,
			       &channels, err))
		return false;
	const struct digest *digest = &image.root.blob.digest;

	if (app->json)
		app_print_json(app, JSON_OBJECT({ "digest", json_digest(digest) },
						{ "from",
						  json_string(time_format(deprecation.from).text) },
						{ "reason", json_string(deprecation.reason) },
						{ "channels", json_strings(&channels) }));
	else
		app_print(app, "%s@%s is %s", repository->name, digest_name(digest).text,
			  deprecation_text(arena, &deprecation, session.releaser.options.now));
	return true;
}

#define ARG(member) offsetof(struct release_args, member)
#define SIGNING_FLAGS                                                                              \
	{ "policy", FLAG_TEXT, ARG(policy), "FILE",                                                \
	  "the policy that images must pass, with the release keys" },                             \
		{ "key", FLAG_TEXT, ARG(key), "KEY", "the release key: " KEY_FLAG_FORMS },         \
	{                                                                                          \
		"reason", FLAG_TEXT, ARG(reason), "TEXT", "the reason, saved in the signed record" \
	}
#define MOVING_FLAGS                                                                              \
	{ "dry-run", FLAG_SWITCH, ARG(dry_run), NULL, "verify and compare, but change nothing" }, \
	{                                                                                         \
		"accept-gap", FLAG_SWITCH, ARG(accept_gap), NULL,                                 \
			"continue despite a broken history, and record the loss"                  \
	}

static const struct flag promote_flags[] = {
	{ "to", FLAG_TEXT, ARG(to), "CHANNEL", "the REPOSITORY:TAG to release it to" },
	SIGNING_FLAGS,
	MOVING_FLAGS,
	{ 0 },
};

static const struct flag rollback_flags[] = { SIGNING_FLAGS, MOVING_FLAGS, { 0 } };

static const struct flag deprecate_flags[] = {
	SIGNING_FLAGS,
	{ "date", FLAG_TEXT, ARG(date), "DATE", "warn until then, reject after (default: now)" },
	{ 0 },
};

const struct command release_promote_command = {
	.name = "release promote",
	.operands = "IMAGE",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Verify an image and make it a channel's current one",
	.details = "Copies the image with its evidence, appends a signed record to the channel's\n"
		   "history, and only then moves the tag. If it is interrupted, repeat it.",
	.uses = USES_CACHE | USES_REGISTRY | USES_KEYLESS,
	.flags = promote_flags,
	.args_size = sizeof(struct release_args),
	.run = promote,
};

const struct command release_rollback_command = {
	.name = "release rollback",
	.operands = "CHANNEL",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Return a channel to its last image that still passes",
	.details = "Skips images that are deprecated, now fail the policy, or were rolled back.",
	.uses = USES_CACHE | USES_REGISTRY | USES_KEYLESS,
	.flags = rollback_flags,
	.args_size = sizeof(struct release_args),
	.run = roll_back,
};

const struct command release_deprecate_command = {
	.name = "release deprecate",
	.operands = "REF",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Make `verify` reject an image, now or from a date",
	.details = "No tag moves. A deprecation cannot be undone or postponed.",
	.uses = USES_CACHE | USES_REGISTRY | USES_KEYLESS,
	.flags = deprecate_flags,
	.args_size = sizeof(struct release_args),
	.run = deprecate,
};
