/* Where this process may make control groups: beneath its own, so that its limits still bind. */
#pragma once

#include "base/error.h"
#include "base/text/str.h"

struct cgroup_home {
	const char *path;
	bool is_v2;
};

/*
 * Finds the group, given the text of /proc/self/cgroup and /proc/self/mountinfo, in the version 1
 * hierarchy that has @controller, or else in the unified one. False if neither is mounted.
 */
bool cgroup_home_locate(struct arena *arena, struct str membership, struct str mounts,
			const char *controller, struct cgroup_home *out);

/*
 * Finds the group and sees to it that its children get @controller. Version 2 allows that only in
 * a group without processes, so this one moves down a level until its last cgroup_home_leave().
 * Thread-safe.
 */
MUST_CHECK bool cgroup_home_enter(struct arena *arena, const char *controller,
				  struct cgroup_home *out, struct error *err);
void cgroup_home_leave(void);

/* A group's files. Reading yields "" for one that is missing; writing leaves errno. */
struct str cgroup_file_read(struct arena *arena, int group, const char *name);
bool cgroup_file_write(int group, const char *name, const char *fmt, ...) PRINTF(3, 4);
