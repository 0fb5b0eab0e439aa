#include "builder/dockerfile/instructions/settings.h"

#include "builder/dockerfile/syntax/values.h"

bool apply_arg(const struct evaluation *now, struct error *err)
{
	return document_declare(now->document, now->instruction,
				document_globals(now->document, now->state->platform),
				&now->variables->expander, &now->variables->values, err);
}

/* All are expanded before any is set, so that "ENV A=1 B=$A" gives B the earlier A. */
static bool set_pairs(const struct evaluation *now, struct strings *pairs, struct strings *also,
		      struct error *err)
{
	struct strings words;

	if (!evaluate_words(now, &now->instruction->args, &words, err))
		return false;
	for (size_t i = 0; i < words.len; i += 2) {
		const char *name = words.items[i], *value = words.items[i + 1];

		if (!variable_set(now->arena, pairs, name, value, err) ||
		    (also && !variable_set(now->arena, also, name, value, err)))
			return false;
	}
	return true;
}

bool apply_env(const struct evaluation *now, struct error *err)
{
	return set_pairs(now, &now->state->config.env, &now->variables->values, err);
}

bool apply_label(const struct evaluation *now, struct error *err)
{
	return set_pairs(now, &now->state->config.labels, NULL, err);
}

static struct strings command_of(const struct evaluation *now)
{
	const struct instruction *instruction = now->instruction;

	return instruction->is_json ? instruction->args
				    : evaluate_in_shell(now, instruction->args.items[0]);
}

bool apply_cmd(const struct evaluation *now, struct error *err UNUSED)
{
	now->state->config.cmd = command_of(now);
	now->variables->has_own_cmd = true;
	return true;
}

/* The base's command was meant for the base's entrypoint. */
bool apply_entrypoint(const struct evaluation *now, struct error *err UNUSED)
{
	now->state->config.entrypoint = command_of(now);
	if (!now->variables->has_own_cmd)
		now->state->config.cmd = (struct strings){ 0 };
	return true;
}

bool apply_expose(const struct evaluation *now, struct error *err)
{
	struct strings words;

	if (!evaluate_words(now, &now->instruction->args, &words, err))
		return false;
	vec_each (word, &words) {
		struct str rest = str_from(*word), port;

		while (str_next_word(&rest, &port))
			if (!ports_parse(now->arena, str_dup(now->arena, port),
					 &now->state->config.ports, err))
				return false;
	}
	return true;
}

bool apply_healthcheck(const struct evaluation *now, struct error *err)
{
	static const struct {
		const char *flag, *member;
	} intervals[] = {
		{ .flag = "interval", .member = "Interval" },
		{ .flag = "timeout", .member = "Timeout" },
		{ .flag = "start-period", .member = "StartPeriod" },
		{ .flag = "start-interval", .member = "StartInterval" },
	};
	const char *retries = instruction_flag(now->instruction, "retries") ?: "0";
	AUTO_JSON json = JSON_OBJECT({ "Test", json_strings(&now->instruction->args) });
	uint64_t number;

	for (size_t i = 0; i < ARRAY_LEN(intervals); i++) {
		const char *text = instruction_flag(now->instruction, intervals[i].flag) ?: "0";

		if (!interval_parse(text, &number, err))
			return fail_within(err, "--%s", intervals[i].flag);
		if (number)
			json_add(json, intervals[i].member, json_int(number));
	}
	if (!str_to_uint(str_from(retries), 10, &number) || number > INT32_MAX)
		return fail(err, FAULT_INPUT, "--retries: \"%s\" is not a count", retries);
	if (number)
		json_add(json, "Retries", json_int(number));
	now->state->config.healthcheck = json_print(now->arena, json).ptr;
	return true;
}

bool apply_maintainer(const struct evaluation *now, struct error *err UNUSED)
{
	now->state->config.author = now->instruction->args.items[0];
	return true;
}

bool apply_onbuild(const struct evaluation *now, struct error *err UNUSED)
{
	const struct instruction *instruction = now->instruction;

	strings_push(
		now->arena, &now->state->config.triggers,
		heredocs_restore(now->arena, instruction->args.items[0], &instruction->heredocs));
	return true;
}

bool apply_shell(const struct evaluation *now, struct error *err UNUSED)
{
	now->state->config.shell = now->instruction->args;
	return true;
}

bool apply_stopsignal(const struct evaluation *now, struct error *err)
{
	const char **signal = &now->state->config.stop_signal;

	return evaluate_word(now, now->instruction->args.items[0], signal, err) &&
	       signal_check(*signal, err);
}

bool apply_user(const struct evaluation *now, struct error *err)
{
	const char *user;

	if (!evaluate_word(now, now->instruction->args.items[0], &user, err))
		return false;
	now->state->config.user = *user ? user : NULL;
	return true;
}

bool apply_volume(const struct evaluation *now, struct error *err)
{
	struct strings paths;

	if (!evaluate_words(now, &now->instruction->args, &paths, err))
		return false;
	if (strings_contain(&paths, ""))
		return fail(err, FAULT_INPUT, "a volume's path is empty");
	strings_extend(now->arena, &now->state->config.volumes, &paths);
	return true;
}
