/* What other programs report: JUnit, scores, pod lists, the limits of a run, and the kernel's
 * cgroups. */
#include "gate/deployment/workload.h"
#include "provenance/evaluation.h"
#include "provenance/scores/report.h"
#include "sandbox/cgroup_home.h"
#include "tests/fuzz/harness.h"

/* What is signed must read back as it was. */
static void check_scores(struct arena *arena, struct str input, struct error *err)
{
	struct harness_report report;

	if (!accepted(harness_report_parse(arena, NULL, input, &report, err), err))
		return;
	vec_each (offer, &report.offers) {
		AUTO_JSON written = score_to_json(&offer->score);
		AUTO_JSON printed = NULL;
		struct score again;

		require(json_parse(json_print(arena, written), &printed, err) &&
				score_parse(arena, printed, &again, err),
			err);
		assert(again.value == offer->score.value && again.tests == offer->score.tests);
	}
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const struct image image = { &(struct repository){ .name = "image" } };
	struct containers containers = { 0 };
	const struct manifest *ran_on = NULL;
	struct cgroup_home home;
	struct junit junit;

	check_scores(arena, input, err);
	if (accepted(junit_parse(arena, input, &junit, err), err))
		assert(junit.failed_names.len <= junit.failed);
	if (accepted(workload_parse(arena, input, &containers, err), err))
		vec_each (container, &containers)
			assert(!*container->name || container_matches(container, "*"));
	accepted(evaluation_read_limits(arena, &(struct evaluation){ 0 },
					scratch_file(arena, "limits", input), &image, &ran_on, err),
		 err);
	cgroup_home_locate(arena, input, input, "memory", &home);
}
