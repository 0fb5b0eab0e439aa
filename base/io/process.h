/* The host's own programs, such as gpgv. Code from packages runs in a sandbox instead. */
#pragma once

#include "base/memory/buf.h"
#include "base/memory/vec.h"

struct process {
	struct strings argv;	   /* the first is looked up in PATH */
	const struct strings *env; /* NULL inherits ours */
	const char *folder;	   /* NULL inherits ours */
	struct str input;
	const char *install_hint; /* what to tell a user who lacks the program */
};

struct process_result {
	int status;		   /* the exit status, or 128 plus the signal */
	struct str output, errors; /* NUL-terminated */
};

/* Runs to the end. Fails only if the program cannot be run or prints over 256 MiB. */
MUST_CHECK bool process_run(struct arena *arena, const struct process *process,
			    struct process_result *out, struct error *err);

/* The same, but a status other than zero fails with @fault and the last lines it printed. */
MUST_CHECK bool process_check(struct arena *arena, const struct process *process, enum fault fault,
			      struct str *output, struct error *err);

/* The full path of a program in PATH or the sbin folders, or NULL. */
const char *process_find(struct arena *arena, const char *name);

/* Waits for a child and gives its status as process_result does. */
int process_wait(int pid);
