/*
 * A control group for one command, of version 1, version 2 or a mix. A zeroed one is empty and
 * costs nothing: each limit makes only the folder that it needs.
 */
#pragma once

#include "sandbox/limits.h"

struct cgroup {
	struct arena arena;
	VEC(struct cgroup_folder *) folders; /* one in each hierarchy used */
	struct cgroup_folder *holding[LIMIT_COUNT];
};

/* True for cpu_time, cpus, memory and processes. */
bool cgroup_handles(enum limit limit);

/* Applies a limit. For cpu_time it only starts the count, which the caller must watch. */
MUST_CHECK bool cgroup_limit(struct cgroup *cgroup, enum limit limit, uint64_t value,
			     struct error *err);
/* Moves a process in. Its later children follow. */
MUST_CHECK bool cgroup_add(const struct cgroup *cgroup, int pid, struct error *err);

/* The kernel's counters, each zero without its limit. */
uint64_t cgroup_memory_kills(const struct cgroup *cgroup);
uint64_t cgroup_refused_forks(const struct cgroup *cgroup);
uint64_t cgroup_cpu_milliseconds(const struct cgroup *cgroup);
uint64_t cgroup_peak_memory(const struct cgroup *cgroup);

/* Kills whatever is still inside, and removes the group. */
void cgroup_release(struct cgroup *cgroup);
