/* Copies one stream to another a step at a time, so that a stalled end never stops the caller. */
#pragma once

#include "base/macros.h"

#include <limits.h>
#include <poll.h>

struct relay {
	int from, to;	  /* both are owned, and are closed and -1 once either end is done */
	int error_number; /* of a failed write, unless the reader had merely left */
	size_t len;
	char pending[PIPE_BUF]; /* as much as a pipe that polls as writable takes at once */
};

/* What to poll for before the next step. */
struct pollfd relay_interest(const struct relay *relay);
/* Reads or writes once, passing on at most @allowed new bytes. Returns how many it read. */
size_t relay_step(struct relay *relay, uint64_t allowed);
void relay_release(struct relay *relay);
