/*
 * gVisor applies `processes` in its own kernel, where the host's counters cannot see it. That
 * kernel's log, which nothing in the container can write to, tells when it refuses a fork.
 */
#pragma once

#include "base/memory/buf.h"
#include "base/memory/vec.h"

struct guest_log {
	int fd;		       /* poll it for input; start with -1 */
	struct buf unfinished; /* the last line so far */
};

/* Makes a FIFO in @folder, and appends the flags that make runsc log to it. */
MUST_CHECK bool guest_log_open(struct arena *arena, struct guest_log *log, const char *folder,
			       struct strings *flags, struct error *err);
/* Reads what has arrived, without waiting, and counts the refusals in it. */
uint64_t guest_log_refused_forks(struct guest_log *log);
void guest_log_release(struct guest_log *log);
