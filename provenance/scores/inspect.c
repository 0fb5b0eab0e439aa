/* A log of Inspect, as its .json has it. report.c puts an .eval into the same shape. */
#include "provenance/scores/format.h"

#include <inttypes.h>
#include <math.h>

#define MAX_SCORERS 1000

static bool recognises(const cJSON *document)
{
	return json_text(json_get(document, "eval"), "task") &&
	       json_text(json_get(document, "eval"), "run_id");
}

/* As Inspect's value_to_float(). False for a sample that was not scored. */
static bool read_value(const cJSON *value, const char *name, double *out)
{
	if (cJSON_IsObject(value))
		value = json_get(value, name);
	const struct str text = str_from(cJSON_GetStringValue(value));

	if (score_read_number(value, out))
		return true;
	if (cJSON_IsTrue(value) || str_is(text, "C") || str_is_nocase(text, "yes") ||
	    str_is_nocase(text, "true"))
		*out = 1;
	else
		*out = str_is(text, "P") ? 0.5 : text.len ? strtod(text.ptr, NULL) : 0;
	return value && !cJSON_IsNull(value) && isfinite(*out);
}

static void add_sample(struct arena *arena, const cJSON *id, const cJSON *scored, const char *name,
		       struct score *score)
{
	double value;

	if (id && read_value(json_get(scored, "value"), name, &value))
		score_add_trial(arena, score, cJSON_GetStringValue(id) ?: json_print(arena, id).ptr,
				value);
}

/* A reduction has one value for each sample, over all epochs. Old logs have only the samples. */
static void read_tasks(struct arena *arena, const cJSON *log, const cJSON *result,
		       struct score *score)
{
	const cJSON *reductions =
		json_get(log, "reductions")
			?: json_get(json_get(log, "results"), "sample_reductions");
	const char *name = json_text(result, "name") ?: "",
		   *scorer = json_text(result, "scorer") ?: name;
	const char *reducer = json_text(result, "reducer");

	json_each (reduction, reductions) {
		if (!streq(json_text(reduction, "scorer"), scorer) || score->tasks.len ||
		    (reducer && !streq(json_text(reduction, "reducer"), reducer)))
			continue;
		json_each (sample, json_get(reduction, "samples"))
			add_sample(arena, json_get(sample, "sample_id"), sample, name, score);
	}
	json_each (sample, score->tasks.len ? NULL : json_get(log, "samples"))
		add_sample(arena, json_get(sample, "id"),
			   json_get(json_get(sample, "scores"), scorer), name, score);
	score_join_trials(score);
}

static void offer_metrics(struct arena *arena, const cJSON *result, struct score score,
			  struct harness_report *report)
{
	const char *name = json_text(result, "name") ?: "", *reducer = json_text(result, "reducer");
	const cJSON *metrics = json_get(result, "metrics");
	const cJSON *headline = json_get(metrics, "accuracy") ?: json_get(metrics, "mean");

	if (reducer)
		name = arena_printf(arena, "%s/%s", name, reducer);
	json_each (metric, metrics) {
		score.metric = arena_printf(arena, "%s/%s", name, metric->string ?: "");
		if (score_read_number(json_get(metric, "value"), &score.value))
			report_offer(arena, report, score, metric == headline);
	}
}

static bool read_log(struct arena *arena, const cJSON *log, struct harness_report *report,
		     struct error *err)
{
	const cJSON *results = json_get(log, "results"),
		    *config = json_get(json_get(log, "eval"), "config");
	uint64_t total, completed, epochs = 1;

	if (!streq(json_text(log, "status"), "success"))
		return fail_unfinished(err, "its status is %.40s",
				       json_text(log, "status") ?: "missing");
	if (cJSON_IsTrue(json_get(log, "invalidated")))
		return fail(err, FAULT_INPUT, "some of its samples were marked as invalid");
	if (!json_need_uint(results, "total_samples", &total, err) ||
	    !json_need_uint(results, "completed_samples", &completed, err))
		return false;
	if (cJSON_IsNumber(json_get(config, "epochs")) &&
	    !json_need_uint(config, "epochs", &epochs, err))
		return false;
	if (cJSON_GetArraySize(json_get(results, "scores")) > MAX_SCORERS)
		return fail(err, FAULT_INPUT, "it has over %d scorers", MAX_SCORERS);
	if (completed < total)
		report->doubt =
			arena_printf(arena,
				     "only %" PRIu64 " of its %" PRIu64
				     " samples completed, and its score leaves out the rest",
				     completed, total);
	json_each (result, json_get(results, "scores")) {
		struct score score = { .errors = completed < total ? total - completed : 0 };

		if (cJSON_GetNumberValue(json_get(result, "unscored_samples")) > 0)
			report->doubt =
				report->doubt
					?: "its score leaves out samples that could not be scored";
		read_tasks(arena, log, result, &score);
		score.tests = score.tests ?: completed / (epochs ?: 1);
		offer_metrics(arena, result, score, report);
	}
	return true;
}

const struct report_format inspect_format = {
	.name = "Inspect",
	.marks = { "\"eval\"", "\"task_id\"" },
	.recognises = recognises,
	.read = read_log,
};
