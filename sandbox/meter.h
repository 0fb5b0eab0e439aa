/*
 * Holds one command to its limits, and tells by the host's counters which one it hit.
 * Build steps and `run` share it. What a command prints or exits with is never consulted.
 */
#pragma once

#include "sandbox/cgroup.h"
#include "sandbox/quota.h"

/* How long a caller may wait between calls to meter_poll(). */
#define METER_INTERVAL_MS 20

struct meter {
	struct arena arena;
	struct limits limits;		 /* those in force */
	const char *waived[LIMIT_COUNT]; /* why one is not, or NULL */
	struct cgroup cgroup;		 /* add the command to it */
	struct quota quota;		 /* the caller imposes it */
	uint64_t printed;		 /* the caller counts */
	uint64_t refused_forks;		 /* by a kernel other than the host's; the caller counts */
	double started, polled;
};

/*
 * Sets up the cgroup and starts the clock. A limit that this host cannot enforce is waived.
 * @own_processes is how many of the caller's own will share the group with the command.
 */
void meter_open(struct meter *meter, const struct limits *limits, unsigned own_processes);
/* Does nothing for a limit that is not set. */
void meter_waive(struct meter *meter, enum limit limit, const char *fmt, ...) PRINTF(3, 4);
/* "cannot enforce memory = 1 GiB on this machine: …", or NULL if it was not waived. */
const char *meter_warning(struct arena *arena, const struct meter *meter,
			  const struct limits *wanted, enum limit limit);

/* The limit that the command has hit, or LIMIT_NONE. Cheap enough to call after every read. */
enum limit meter_poll(struct meter *meter);
/* The same for a command that has ended, which can no longer run out of time. */
enum limit meter_verdict(const struct meter *meter);

uint64_t meter_elapsed_milliseconds(const struct meter *meter);
void meter_release(struct meter *meter);
