#include "base/text/units.h"
#include "cli/command.h"
#include "cli/image_operand.h"
#include "gate/channels/release.h"

#include <inttypes.h>
#include <time.h>

struct history_args {
	const char *policy;
};

static bool is_current(const struct channel *channel, const struct release_record *record)
{
	return record == channel->held && digest_eq(&record->image, &channel->tagged);
}

static cJSON *record_json(const struct channel *channel, const struct release_record *record)
{
	cJSON *json = release_record_to_json(record);

	json_add(json, "id", json_digest(&record->id));
	json_add(json, "signer", json_string(record->signer ? record->signer->name : NULL));
	json_add(json, "current", json_bool(is_current(channel, record)));
	json_add(json, "lost_race", json_bool(record->lost_race));
	return json;
}

static cJSON *history_json(const struct channel *channel, const struct error *problem)
{
	cJSON *records = cJSON_CreateArray();

	vec_each (record, &channel->records)
		json_append(records, record_json(channel, *record));
	return JSON_OBJECT(
		{ "channel", json_string(channel->name) }, { "sound", json_bool(!problem->fault) },
		{ "problem", problem->fault ? app_error_json(problem) : NULL },
		{ "digest",
		  digest_is_set(&channel->tagged) ? json_digest(&channel->tagged) : NULL },
		{ "records", records });
}

static void show_record(struct app *app, const struct channel *channel,
			const struct release_record *record)
{
	struct arena *arena = &app->arena;
	const struct deprecation *deprecation = channel_deprecation(arena, channel, &record->image);
	struct strings notes = { 0 };

	strings_pushf(arena, &notes, "by %s",
		      record->signer ? record->signer->name : "a retired key");
	if (is_current(channel, record))
		strings_push(arena, &notes, "current");
	if (record->lost_race)
		strings_push(arena, &notes, "lost a race");
	if (record->missing.len)
		strings_push(arena, &notes, "accepts a gap in the chain");
	if (record->action == RELEASE_DEPRECATE)
		strings_pushf(arena, &notes, "from %s", time_format(record->deprecated_from).text);
	else if (deprecation)
		strings_push(arena, &notes,
			     deprecation->from <= time(NULL) ? "deprecated" : "to be deprecated");
	app_print(app, "%4" PRIu64 "  %s  %-9s  %s", record->sequence,
		  time_format(record->time).text, release_action_name(record->action),
		  digest_name(&record->image).text);
	app_print(app, "      %s%s%s", strings_join(arena, &notes, ", "),
		  record->reason ? ": " : "", record->reason ?: "");
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct history_args *args = arguments;
	AUTO(policy) policy = { 0 };
	struct channel channel;

	if (!args->policy)
		return fail(err, FAULT_USAGE, "name the release keys with --policy FILE");
	if (!policy_load(&app->arena, args->policy, &policy, err) ||
	    !channel_open(&app->arena, app_registry_settings(app), app->operands.items[0], &policy,
			  &channel, err) ||
	    !channel_audit(&app->arena, &channel, err))
		return false;
	if (channel.untrusted)
		report(app->reporter, REPORT_WARNING,
		       "%zu more record%s by no release key of the policy", channel.untrusted,
		       channel.untrusted == 1 ? " is" : "s are");
	if (!app->json) {
		vec_each (record, &channel.records)
			show_record(app, &channel, *record);
		return channel_require_sound(&channel, err);
	}
	AUTO(error) problem = { 0 };

	if (!channel_require_sound(&channel, &problem))
		app->status = problem.fault;
	app_print_json(app, history_json(&channel, &problem));
	return true;
}

static const struct flag flags[] = {
	{ "policy", FLAG_TEXT, offsetof(struct history_args, policy), "FILE",
	  "the policy that lists the release keys" },
	{ 0 },
};

const struct command release_history_command = {
	.name = "release history",
	.operands = "CHANNEL",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Show and check a channel's signed history",
	.details = "Newest first. Exits with 1 if the history is broken, or the tag does not\n"
		   "point to its latest release.",
	.uses = USES_REGISTRY,
	.flags = flags,
	.args_size = sizeof(struct history_args),
	.run = run,
};
