/* The OCI runtimes that `run` can use, and the process that starts one. */
#pragma once

#include "sandbox/cgroup.h"

struct engine {
	const char *name, *path, *version;
	bool has_own_kernel; /* gVisor: the host sees its threads, and not the command's */
	const char *flags;   /* what it needs besides the bundle, separated by blanks */
};

/* @name is runc, crun, runsc or a path to one. NULL takes the first of these that is installed. */
MUST_CHECK bool engine_find(struct arena *arena, const char *name, struct engine *out,
			    struct error *err);

struct launch {
	const struct engine *engine;
	const char *bundle; /* a uniquely named folder with config.json; it takes the state too */
	const struct cgroup *cgroup;
	const char *emulator; /* from emulator_prepare() */
	struct strings flags; /* for the runtime, beyond its usual ones */
	bool has_terminal;    /* see terminal.h */
	int streams[3];
};

/*
 * Starts the container under a supervisor that is the first process of a PID namespace. Killing
 * it, or the caller's death, thus ends the runtime and all that it started. It exits with the
 * command's status. No other thread may be running.
 */
MUST_CHECK bool engine_start(const struct launch *launch, int *supervisor, struct error *err);

/* Once the supervisor has ended: why the runtime itself failed, or NULL if it did not say. */
const char *engine_failure(struct arena *arena, const struct launch *launch);
