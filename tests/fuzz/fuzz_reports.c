/* What other programs report: JUnit, pod lists, the limits of a run, and the kernel's cgroups. */
#include "gate/deployment/workload.h"
#include "provenance/evaluation.h"
#include "sandbox/cgroup_home.h"
#include "tests/fuzz/harness.h"

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	const struct image image = { &(struct repository){ .name = "image" } };
	struct containers containers = { 0 };
	const struct manifest *ran_on = NULL;
	struct cgroup_home home;
	struct junit junit;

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
