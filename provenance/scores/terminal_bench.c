/* The results.json of a run of Terminal-Bench 1 (`tb run`). Version 2 runs under Harbor. */
#include "base/io/file.h"
#include "base/text/path.h"
#include "base/text/text.h"
#include "provenance/scores/format.h"

#include <inttypes.h>
#include <math.h>

#define METADATA "run_metadata.json"
#define MAX_METADATA_SIZE (16 * MIB)

static bool recognises(const cJSON *document)
{
	return json_get(document, "results") && json_get(document, "n_resolved");
}

/* The harness rewrites its results after each trial, and only the other file says how many are due.
 */
static bool check_finished(struct arena *arena, uint64_t trials, struct harness_report *report,
			   struct error *err)
{
	const char *path =
		report->path ? path_join(arena, path_parent(arena, report->path), METADATA) : NULL;
	AUTO_JSON metadata = NULL;
	uint64_t tasks, attempts;
	struct str text;

	if (!path || !file_exists(path)) {
		report->doubt =
			"without " METADATA " beside it, nothing says that the run finished";
		return true;
	}
	if (!text_read_file(arena, path, MAX_METADATA_SIZE, &text, err))
		return false;
	if (!json_parse(text, &metadata, err) ||
	    !json_need_uint(metadata, "dataset_size", &tasks, err) ||
	    !json_need_uint(metadata, "n_attempts", &attempts, err))
		return fail_within(err, METADATA);
	if (!attempts || !tasks)
		return fail(err, FAULT_INPUT, METADATA " expects no trial");
	if (trials / attempts < tasks)
		return fail_unfinished(err,
				       "it has %" PRIu64 " trials, for %" PRIu64
				       " attempts at %" PRIu64 " tasks",
				       trials, attempts, tasks);
	return true;
}

static bool read_results(struct arena *arena, const cJSON *document, struct harness_report *report,
			 struct error *err)
{
	struct score score = { .metric = "accuracy" };
	const cJSON *results;
	const char *task;

	if (!json_need_array(document, "results", &results, err))
		return false;
	json_each (trial, results) {
		const cJSON *is_resolved = json_get(trial, "is_resolved");

		if (!json_need_text(trial, "task_id", &task, err))
			return false;
		score_add_trial(arena, &score, task, cJSON_IsTrue(is_resolved));
		score.errors += !cJSON_IsBool(is_resolved);
	}
	uint64_t trials = score.tasks.len;
	double mean = score_join_trials(&score);

	if (!score_read_number(json_get(document, "accuracy"), &score.value) ||
	    fabs(score.value - mean) > SCORE_TOLERANCE)
		return fail(err, FAULT_INPUT, "its \"accuracy\" is not that of its trials, %s",
			    score_text(arena, mean));
	report_offer(arena, report, score, true);
	return check_finished(arena, trials, report, err);
}

const struct report_format terminal_bench_format = {
	.name = "Terminal-Bench",
	.marks = { "\"results\"", "\"trial_name\"" },
	.recognises = recognises,
	.read = read_results,
};
