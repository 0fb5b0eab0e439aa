/* The MODEL.RUN.json that SWE-bench's run_evaluation writes at its end. */
#include "base/text/units.h"
#include "provenance/scores/format.h"

#include <inttypes.h>

static bool recognises(const cJSON *document)
{
	return json_get(document, "total_instances") && json_get(document, "resolved_ids");
}

static bool add_instances(struct arena *arena, const cJSON *document, const char *key, double value,
			  struct score *score, struct error *err)
{
	const cJSON *list = NULL;

	if (json_get(document, key) && !json_need_array(document, key, &list, err))
		return false;
	json_each (id, list) {
		if (!cJSON_IsString(id))
			return fail(err, FAULT_INPUT, "\"%s\" must be a list of names", key);
		score_add_trial(arena, score, id->valuestring, value);
	}
	return true;
}

static bool read_run(struct arena *arena, const cJSON *document, struct harness_report *report,
		     struct error *err)
{
	struct score score = { .metric = "resolved",
			       .errors = cJSON_GetArraySize(json_get(document, "error_ids")) };
	const struct strings unsolved = STRINGS("unresolved_ids", "empty_patch_ids", "error_ids");
	uint64_t total, resolved;

	if (!json_need_uint(document, "total_instances", &total, err) ||
	    !json_need_uint(document, "resolved_instances", &resolved, err) ||
	    !add_instances(arena, document, "resolved_ids", 1, &score, err))
		return false;
	score_join_trials(&score);
	if (score.tests != resolved)
		return fail(err, FAULT_INPUT,
			    "it counts %" PRIu64 " resolved instances, but lists %" PRIu64,
			    resolved, score.tests);
	vec_each (key, &unsolved)
		if (!add_instances(arena, document, *key, 0, &score, err))
			return false;
	score_join_trials(&score);
	if (score.tests > total)
		return fail(err, FAULT_INPUT, "it counts %" PRIu64 " instances, but lists %" PRIu64,
			    total, score.tests);
	/* As on the leaderboard, the whole dataset divides. */
	score.value = total ? (double)resolved / (double)total : 0;
	if (score.tests < total)
		report->doubt = arena_printf(
			arena, "%" PRIu64 " of its %s had no prediction, and count as unresolved",
			total - score.tests, count_of(arena, total, "instance"));
	report_offer(arena, report, score, true);
	return true;
}

const struct report_format swe_bench_format = {
	.name = "SWE-bench",
	.marks = { "\"total_instances\"", "\"submitted_instances\"" },
	.recognises = recognises,
	.read = read_run,
};
