/* The result.json of a Harbor job, which is how Terminal-Bench 2 and many others run. */
#include "base/memory/map.h"
#include "provenance/scores/format.h"

#include <inttypes.h>
#include <math.h>

static bool recognises(const cJSON *document)
{
	return json_get(document, "n_total_trials") && json_get(document, "stats");
}

static bool check_finished(const cJSON *document, struct error *err)
{
	const cJSON *stats = json_get(document, "stats");
	const char *key = json_get(stats, "n_completed_trials") ? "n_completed_trials" : "n_trials";
	uint64_t total, completed;

	if (!json_need_uint(document, "n_total_trials", &total, err) ||
	    !json_need_uint(stats, key, &completed, err))
		return false;
	if (completed < total)
		return fail_unfinished(err, "%" PRIu64 " of %" PRIu64 " trials are complete",
				       completed, total);
	if (!json_text(document, "finished_at"))
		return fail_unfinished(err, "it has no finished_at");
	json_each (eval, json_get(stats, "evals"))
		if (json_first(json_get(json_get(eval, "exception_stats"), "CancelledError")))
			return fail_unfinished(err, "trials were cancelled");
	return true;
}

/* A trial is named TASK__RANDOM. */
static const char *task_of(struct arena *arena, const char *trial)
{
	const char *last = NULL;

	for (const char *at = trial; (at = strstr(at, "__")); at++)
		last = at;
	return last ? arena_copy(arena, trial, last - trial) : trial;
}

static bool add_trials(struct arena *arena, const cJSON *names, double reward, struct map *seen,
		       struct score *score, struct error *err)
{
	if (!cJSON_IsArray(names))
		return fail(err, FAULT_INPUT, "\"%.100s\" must be a list of trials",
			    names->string ?: "");
	json_each (name, names) {
		if (!cJSON_IsString(name))
			return fail(err, FAULT_INPUT, "a trial's name must be text");
		if (map_add(arena, seen, name->valuestring))
			score_add_trial(arena, score, task_of(arena, name->valuestring), reward);
	}
	return true;
}

/* Trials are listed under the reward that they got. One that has none counts as zero. */
static bool read_trials(struct arena *arena, const cJSON *eval, const cJSON *rewards,
			struct score *score, struct error *err)
{
	struct map seen = { 0 };

	json_each (names, rewards) {
		const char *text = names->string ?: "";
		char *end;
		double reward = strtod(text, &end);

		if (end == text || *end || !isfinite(reward))
			return fail(err, FAULT_INPUT, "the reward \"%.40s\" is not a number", text);
		if (!add_trials(arena, names, reward, &seen, score, err))
			return false;
	}
	json_each (names, json_get(eval, "exception_stats"))
		if (!add_trials(arena, names, 0, &seen, score, err))
			return false;
	return json_need_uint(eval, "n_errors", &score->errors, err);
}

/* @rewards is NULL if every trial ended in an error. */
static bool read_reward(struct arena *arena, const cJSON *eval, const cJSON *rewards,
			const char *prefix, struct harness_report *report, struct error *err)
{
	bool is_alone = cJSON_GetArraySize(json_get(eval, "reward_stats")) <= 1;
	const char *name = rewards && rewards->string ? rewards->string : "reward";
	struct score score = { .metric = arena_printf(arena, "%s%s", prefix, name) };

	if (!read_trials(arena, eval, rewards, &score, err))
		return false;
	double mean = score.value = score_join_trials(&score);

	/* Harbor's own mean also counts trials that it names nowhere. */
	json_each (metric, json_get(eval, "metrics"))
		if (score_read_number(json_get(metric, is_alone ? "mean" : name), &score.value))
			break;
	if (score.value > mean + SCORE_TOLERANCE)
		report->doubt =
			arena_printf(arena, "it states a mean of %s, but its trials give %s",
				     score_text(arena, score.value), score_text(arena, mean));
	report_offer(arena, report, score, is_alone || streq(name, "reward"));
	return true;
}

static bool read_job(struct arena *arena, const cJSON *document, struct harness_report *report,
		     struct error *err)
{
	const cJSON *evals = json_get(json_get(document, "stats"), "evals");

	if (!check_finished(document, err))
		return false;
	/* There is one for each agent, model and dataset. */
	json_each (eval, evals) {
		const cJSON *kinds = json_get(eval, "reward_stats");
		const char *prefix = cJSON_GetArraySize(evals) > 1
					     ? arena_printf(arena, "%s/", eval->string ?: "")
					     : "";

		if (!json_first(kinds) && !read_reward(arena, eval, NULL, prefix, report, err))
			return false;
		json_each (rewards, kinds)
			if (!read_reward(arena, eval, rewards, prefix, report, err))
				return false;
	}
	return true;
}

const struct report_format harbor_format = {
	.name = "Harbor",
	.marks = { "\"n_total_trials\"", "\"started_at\"" },
	.recognises = recognises,
	.read = read_job,
};
