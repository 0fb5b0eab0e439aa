#include "gate/verdict.h"

bool verdict_accepted(const struct verdict *verdict)
{
	vec_each (check, &verdict->checks)
		if (!check->passed)
			return false;
	return verdict->checks.len;
}

const char *check_title(struct arena *arena, const struct check *check)
{
	return check->scope ? arena_printf(arena, "%s (%s)", check->name, check->scope)
			    : check->name;
}

struct strings verdict_failures(struct arena *arena, const struct verdict *verdict)
{
	struct strings lines = { 0 };

	vec_each (check, &verdict->checks) {
		if (check->passed)
			continue;
		strings_pushf(arena, &lines, "%s: %s", check_title(arena, check), check->detail);
		vec_each (item, &check->items)
			strings_pushf(arena, &lines, "  %s", *item);
	}
	return lines;
}

bool verdict_require(const struct verdict *verdict, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct strings lines = verdict_failures(&scratch, verdict);

	if (verdict_accepted(verdict))
		return true;
	fail(err, FAULT_REJECTED, "%s is rejected", digest_name(&verdict->digest).text);
	error_set_detail(err, "%s", strings_join(&scratch, &lines, "\n"));
	return false;
}

cJSON *verdict_to_json(const struct verdict *verdict)
{
	cJSON *checks = cJSON_CreateArray();

	vec_each (check, &verdict->checks)
		json_append(
			checks,
			JSON_OBJECT({ "name", json_string(check->name) },
				    { "scope", json_string(check->scope) },
				    { "passed", json_bool(check->passed) },
				    { "detail", json_string(check->detail) },
				    { "items", json_unless_empty(json_strings(&check->items)) }));
	return JSON_OBJECT({ "accepted", json_bool(verdict_accepted(verdict)) },
			   { "digest", digest_is_set(&verdict->digest)
					       ? json_digest(&verdict->digest)
					       : cJSON_CreateNull() },
			   { "checks", checks }, { "warnings", json_strings(&verdict->warnings) });
}

static struct check *add_check(const struct ruling *ruling, bool passed, const char *detail)
{
	struct verdict *verdict = ruling->verdict;

	vec_push(ruling->arena, &verdict->checks, { ruling->name, ruling->scope, passed, detail });
	return &verdict->checks.items[verdict->checks.len - 1];
}

struct check *ruling_pass(const struct ruling *ruling, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	const char *detail = arena_vprintf(ruling->arena, fmt, args);

	va_end(args);
	return add_check(ruling, true, detail);
}

struct check *ruling_fail(const struct ruling *ruling, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	const char *detail = arena_vprintf(ruling->arena, fmt, args);

	va_end(args);
	return add_check(ruling, false, detail);
}

bool ruling_absorb(const struct ruling *ruling, struct error *err)
{
	if (err->fault != FAULT_REJECTED)
		return false;
	ruling_fail(ruling, "%s", err->message);
	error_release(err);
	return true;
}

void ruling_warn(const struct ruling *ruling, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	strings_push(ruling->arena, &ruling->verdict->warnings,
		     arena_vprintf(ruling->arena, fmt, args));
	va_end(args);
}
