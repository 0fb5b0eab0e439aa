#include "provenance/scores/score.h"

#include "base/text/units.h"

#include <math.h>

void score_add_trial(struct arena *arena, struct score *score, const char *task, double value)
{
	vec_push(arena, &score->tasks, { .name = arena_strdup(arena, task), .value = value });
}

static int compare_tasks(const void *left, const void *right)
{
	const struct task *a = left, *b = right;

	return strcmp(a->name, b->name) ?: COMPARE(a->value, b->value);
}

double score_join_trials(struct score *score)
{
	struct tasks *tasks = &score->tasks;
	size_t trials = tasks->len, joined = 0;
	long double total = 0; /* so that no sum of doubles overflows */

	vec_sort(tasks, compare_tasks);
	for (size_t first = 0, next = 0; first < trials; first = next) {
		const char *name = tasks->items[first].name;
		long double sum = 0;

		while (next < trials && streq(tasks->items[next].name, name))
			sum += tasks->items[next++].value;
		tasks->items[joined++] =
			(struct task){ .name = name, .value = (double)(sum / (next - first)) };
		total += sum;
	}
	score->tests = tasks->len = joined;
	return trials ? (double)(total / trials) : 0;
}

const char *score_text(struct arena *arena, double value)
{
	return arena_printf(arena, "%.4g", value);
}

const char *score_summary(struct arena *arena, const struct score *score)
{
	const char *text = score_text(arena, score->value);

	if (score->tests)
		text = arena_printf(arena, "%s on %s", text, count_of(arena, score->tests, "task"));
	if (score->errors)
		text = arena_printf(arena, "%s (%s)", text,
				    count_of(arena, score->errors, "error"));
	return text;
}

bool score_read_number(const cJSON *json, double *out)
{
	if (!json || !cJSON_IsNumber(json) || !isfinite(json->valuedouble))
		return false;
	*out = json->valuedouble;
	return true;
}

cJSON *score_to_json(const struct score *score)
{
	if (!score->is_set)
		return NULL;
	cJSON *tasks = cJSON_CreateObject();

	vec_each (task, &score->tasks)
		json_add(tasks, task->name, cJSON_CreateNumber(task->value));
	return JSON_OBJECT(
		{ "value", cJSON_CreateNumber(score->value) },
		{ "metric", json_string(score->metric) }, { "tests", json_int(score->tests) },
		{ "errors", json_int(score->errors) }, { "tasks", json_unless_empty(tasks) });
}

bool score_parse(struct arena *arena, const cJSON *json, struct score *out, struct error *err)
{
	const cJSON *tasks = json_get(json, "tasks");
	uint64_t tests;
	double value;

	*out = (struct score){ .metric = arena_strdup(arena, json_text(json, "metric")) };
	if (!score_read_number(json_get(json, "value"), &out->value))
		return fail(err, FAULT_INPUT, "the score's \"value\" must be a number");
	if (!json_need_uint(json, "tests", &tests, err) ||
	    (json_get(json, "errors") && !json_need_uint(json, "errors", &out->errors, err)))
		return false;
	json_each (task, tasks) {
		if (!task->string || !score_read_number(task, &value))
			return fail(err, FAULT_INPUT,
				    "the score's \"tasks\" must map names to numbers");
		score_add_trial(arena, out, task->string, value);
	}
	score_join_trials(out);
	if (tasks && out->tests != tests)
		return fail(err, FAULT_INPUT,
			    "the score lists another number of tasks than it counts");
	out->tests = tests;
	out->is_set = true;
	return true;
}
