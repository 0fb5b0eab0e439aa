#include "provenance/evaluation.h"

#include "base/text/units.h"
#include "provenance/statement.h"

#include <inttypes.h>

#define NANOSECOND_DIGITS 9

bool evaluation_is_by(const struct evaluation *evaluation, const char *spec)
{
	struct str rest = str_from(spec);

	if (!evaluation->harness || !str_eat_prefix(&rest, evaluation->harness))
		return false;
	return !rest.len || (str_eat_prefix(&rest, "@") &&
			     (!evaluation->version || streq(rest.ptr, evaluation->version)));
}

const char *evaluation_outcome(struct arena *arena, const struct evaluation *evaluation)
{
	const struct junit *tests = &evaluation->tests;
	const char *word = evaluation->passed ? "passed" : "failed";
	uint64_t count = evaluation->passed ? tests->passed : tests->failed;

	if (evaluation->score.is_set)
		return arena_printf(arena, "%s %s",
				    evaluation->passed ? "scored" : "failed, scoring",
				    score_summary(arena, &evaluation->score));
	if (!count)
		return word;
	return arena_printf(arena, "%s %" PRIu64 " of %" PRIu64 " tests%s", word, count,
			    tests->passed + tests->failed + tests->skipped,
			    tests->skipped
				    ? arena_printf(arena, " (%" PRIu64 " skipped)", tests->skipped)
				    : "");
}

int evaluation_compare(const struct evaluation *a, const struct evaluation *b)
{
	int order = COMPARE(a->date.tv_sec, b->date.tv_sec)
			    ?: COMPARE(a->date.tv_nsec, b->date.tv_nsec);

	return order ?: COMPARE(b->passed, a->passed) ?: COMPARE(b->score.value, a->score.value);
}

cJSON *evaluation_to_json(const struct evaluation *evaluation)
{
	const struct junit *tests = &evaluation->tests;
	cJSON *counts = tests->is_junit ? JSON_OBJECT({ "passed", json_int(tests->passed) },
						      { "failed", json_int(tests->failed) },
						      { "skipped", json_int(tests->skipped) })
					: NULL;

	return JSON_OBJECT(
		{ "result", json_string(evaluation->passed ? "PASSED" : "FAILED") },
		{ "configuration", JSON_ARRAY(resource_to_json("lock", &evaluation->lock)) },
		{ "failedTests", json_unless_empty(json_strings(&tests->failed_names)) },
		{ "harness", JSON_OBJECT({ "name", json_string(evaluation->harness) },
					 { "version", json_string(evaluation->version) }) },
		{ "attestedOn",
		  json_stringf("%.19s.%09ldZ", time_format(evaluation->date.tv_sec).text,
			       evaluation->date.tv_nsec) },
		{ "platform", json_string(evaluation->platform) },
		{ "report", resource_to_json(evaluation->report_name, &evaluation->report) },
		{ "counts", counts }, { "score", score_to_json(&evaluation->score) },
		{ "limits", evaluation->has_limits ? limits_to_json(&evaluation->limits) : NULL },
		{ "runtime", json_string(evaluation->runtime) });
}

static bool parse_date(const cJSON *predicate, struct timespec *out, struct error *err)
{
	const char *text = json_text(predicate, "attestedOn");
	int64_t seconds;

	if (!json_need_time(predicate, "attestedOn", &seconds, err))
		return false;
	struct str rest = str_skip(str_from(strchr(text, '.') ?: "."), 1);
	struct str fraction = str_take(&rest, DIGITS);

	*out = (struct timespec){ .tv_sec = seconds };
	for (size_t i = 0; i < NANOSECOND_DIGITS; i++)
		out->tv_nsec = out->tv_nsec * 10 + (i < fraction.len ? fraction.ptr[i] - '0' : 0);
	return true;
}

static bool parse_counts(const cJSON *counts, struct junit *out, struct error *err)
{
	out->is_junit = counts;
	return !counts || (json_need_uint(counts, "passed", &out->passed, err) &&
			   json_need_uint(counts, "failed", &out->failed, err) &&
			   json_need_uint(counts, "skipped", &out->skipped, err));
}

bool evaluation_parse(struct arena *arena, const cJSON *predicate, struct evaluation *out,
		      struct error *err)
{
	const cJSON *harness = json_get(predicate, "harness");
	const char *result;

	*out = (struct evaluation){
		.harness = arena_strdup(arena, json_text(harness, "name")),
		.version = arena_strdup(arena, json_text(harness, "version")),
		.passed = streq(json_text(predicate, "result"), "PASSED"),
		.platform = arena_strdup(arena, json_text(predicate, "platform")),
		.report = resource_digest(json_get(predicate, "report")),
		.has_limits = json_get(predicate, "limits"),
	};
	if (!out->harness || !out->version)
		return fail(err, FAULT_INPUT, "\"harness\" needs a name and a version");
	if (!json_need_text(predicate, "result", &result, err))
		return false;
	json_copy_strings(arena, json_get(predicate, "failedTests"), &out->tests.failed_names);
	json_each (item, json_get(predicate, "configuration"))
		if (streq(json_text(item, "name"), "lock"))
			out->lock = resource_digest(item);
	if (!parse_date(predicate, &out->date, err) ||
	    !parse_counts(json_get(predicate, "counts"), &out->tests, err))
		return false;
	/* Another tool's "score" may mean something else, and is then no score to a policy. */
	if (json_get(json_get(predicate, "score"), "value") &&
	    !score_parse(arena, json_get(predicate, "score"), &out->score, err))
		return false;
	/* Another tool's word for the result does not outweigh its own figures. */
	if (out->tests.failed || json_first(json_get(predicate, "failedTests")) ||
	    (out->tests.is_junit && !out->tests.passed))
		out->passed = false;
	if (!out->platform && json_get(predicate, "platform") &&
	    !cJSON_IsNull(json_get(predicate, "platform")))
		return fail(err, FAULT_INPUT, "\"platform\" must be text, such as \"linux/amd64\"");
	return !out->has_limits ||
	       limits_from_json(json_get(predicate, "limits"), &out->limits, err);
}
