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

static struct check *add_check(const struct check_results *results, bool passed, const char *detail)
{
	struct verdict *verdict = results->verdict;

	vec_push(results->arena, &verdict->checks,
		 { .name = results->name,
		   .scope = results->scope,
		   .passed = passed,
		   .detail = detail });
	return &verdict->checks.items[verdict->checks.len - 1];
}

struct check *check_pass(const struct check_results *results, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	const char *detail = arena_vprintf(results->arena, fmt, args);

	va_end(args);
	return add_check(results, true, detail);
}

struct check *check_fail(const struct check_results *results, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	const char *detail = arena_vprintf(results->arena, fmt, args);

	va_end(args);
	return add_check(results, false, detail);
}

bool check_absorb(const struct check_results *results, struct error *err)
{
	if (err->fault != FAULT_REJECTED)
		return false;
	check_fail(results, "%s", err->message);
	error_release(err);
	return true;
}

void check_warn(const struct check_results *results, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	strings_push(results->arena, &results->verdict->warnings,
		     arena_vprintf(results->arena, fmt, args));
	va_end(args);
}
