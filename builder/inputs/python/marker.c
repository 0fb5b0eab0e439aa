#include "builder/inputs/python/marker.h"

#include "builder/inputs/python/requirement.h"
#include "sbom/metadata/python.h"
#include "sbom/versions/pep440.h"

#define MAX_DEPTH 64

struct evaluation {
	struct arena *arena;
	const struct marker_scope *scope;
	struct str rest;
	bool is_malformed, is_too_deep;
};

struct operand {
	const char *text;
	const struct strings *set; /* for extras and groups */
};

/* The kernel's release and version are unknown until the image runs, so they are empty. */
static const char *variable(const struct python_target *target, const char *name)
{
	const char *const variables[][2] = {
		{ "implementation_name", "cpython" },
		{ "implementation_version", target->version },
		{ "os_name", "posix" },
		{ "platform_machine", target->platform->machine },
		{ "platform_python_implementation", "CPython" },
		{ "platform_release", "" },
		{ "platform_system", "Linux" },
		{ "platform_version", "" },
		{ "python_full_version", target->version },
		{ "python_implementation", "CPython" },
		{ "python_version", target->series },
		{ "sys_platform", "linux" },
	};

	for (size_t i = 0; i < ARRAY_LEN(variables); i++)
		if (streq(variables[i][0], name))
			return variables[i][1];
	return NULL;
}

static bool eat_symbol(struct evaluation *evaluation, const char *symbol)
{
	str_take(&evaluation->rest, " \t");
	return str_eat_prefix(&evaluation->rest, symbol);
}

static bool eat_word(struct evaluation *evaluation, const char *word)
{
	struct str rest = evaluation->rest;

	str_take(&rest, " \t");
	if (!str_is(str_take(&rest, LETTERS "_"), word))
		return false;
	evaluation->rest = rest;
	return true;
}

static struct operand take_operand(struct evaluation *evaluation)
{
	const struct strings quotes = STRINGS("'", "\"");

	vec_each (quote, &quotes) {
		if (!eat_symbol(evaluation, *quote))
			continue;
		const char *text =
			str_dup(evaluation->arena, str_take_until(&evaluation->rest, *quote));

		evaluation->is_malformed |=
			!eat_symbol(evaluation, *quote) || strpbrk(text, "\r\n");
		return (struct operand){ text };
	}
	char *name = str_dup(evaluation->arena, str_take(&evaluation->rest, LETTERS "_."));

	if (streq(name, "extra") || streq(name, "extras"))
		return (struct operand){ "", &evaluation->scope->extras };
	if (streq(name, "dependency_groups"))
		return (struct operand){ "", &evaluation->scope->groups };
	if (strchr(name, '.')) /* as in "os.name", the older spelling */
		*strchr(name, '.') = '_';
	const char *value = variable(evaluation->scope->target, name);

	evaluation->is_malformed |= !value;
	return (struct operand){ value ?: "" };
}

static const char *take_operation(struct evaluation *evaluation)
{
	static const char *const symbols[] = { "===", "==", "!=", "<=", ">=", "~=", "<", ">" };

	for (size_t i = 0; i < ARRAY_LEN(symbols); i++)
		if (eat_symbol(evaluation, symbols[i]))
			return symbols[i];
	bool is_negated = eat_word(evaluation, "not");

	evaluation->is_malformed |= !eat_word(evaluation, "in");
	return is_negated ? "not in" : "in";
}

static bool compare(struct arena *arena, struct operand left, const char *operation,
		    struct operand right)
{
	bool is_negated = streq(operation, "!=") || streq(operation, "not in");
	struct str release = str_from(right.text);

	if (left.set || right.set)
		return is_negated !=
		       strings_contain(
			       left.set ?: right.set,
			       python_name(arena, str_from(left.set ? right.text : left.text)));
	if (ends_with(operation, "in"))
		return is_negated != (strstr(right.text, left.text) != NULL);
	str_eat_suffix(&release, ".*");
	if (pep440_is_valid(left.text) && pep440_is_valid(str_dup(arena, release)))
		return pep440_satisfies(left.text,
					arena_printf(arena, "%s%s", operation, right.text));
	int order = strcmp(left.text, right.text);

	if (is_negated)
		return order != 0;
	return strchr(operation, order < 0 ? '<' : order > 0 ? '>' : '=') != NULL;
}

static bool evaluate_comparison(struct evaluation *evaluation)
{
	struct operand left = take_operand(evaluation);
	const char *operation = take_operation(evaluation);

	return compare(evaluation->arena, left, operation, take_operand(evaluation));
}

/* Every term is read, whatever the ones before it gave. */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
static bool evaluate(struct evaluation *evaluation, unsigned depth)
{
	bool any = false;

	do {
		bool all = true;

		do {
			evaluation->is_too_deep |= depth > MAX_DEPTH;
			if (depth <= MAX_DEPTH && eat_symbol(evaluation, "(")) {
				all &= evaluate(evaluation, depth + 1);
				evaluation->is_malformed |= !eat_symbol(evaluation, ")");
			} else {
				all &= evaluate_comparison(evaluation);
			}
		} while (eat_word(evaluation, "and"));
		any |= all;
	} while (eat_word(evaluation, "or"));
	return any;
}

static bool try_marker(const char *marker, const struct marker_scope *scope, bool *holds,
		       struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct evaluation evaluation = { &scratch, scope, str_from(marker) };

	*holds = evaluate(&evaluation, 0);
	if (evaluation.is_too_deep)
		return fail(err, FAULT_INPUT, "a marker is nested more than %d deep", MAX_DEPTH);
	if (!evaluation.is_malformed && !str_trim(evaluation.rest).len)
		return true;
	fail(err, FAULT_INPUT, "\"%s\" is not an environment marker", marker);
	return fail_hint(err,
			 "write it as in: python_version >= '3.11' and sys_platform == 'linux'");
}

bool python_marker_check(const char *marker, struct error *err)
{
	const struct python_target any = { platform_of_host(), .version = "3.0.0",
					   .series = "3.0" };
	bool holds;

	return try_marker(marker, &(struct marker_scope){ &any }, &holds, err);
}

bool python_marker_holds(const char *marker, const struct marker_scope *scope)
{
	AUTO(error) ignored = { 0 };
	bool holds;

	return !marker || (try_marker(marker, scope, &holds, &ignored) && holds);
}
