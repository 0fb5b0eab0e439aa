/*
 * A terminal for `run --dev`. The runtime makes a pseudo-terminal in the container and sends its
 * other end over a socket, so the container never holds the caller's own terminal.
 */
#pragma once

#include "base/error.h"

#include <termios.h>

/* In the bundle's folder. */
#define TERMINAL_SOCKET "console"

/* Start it as `AUTO(terminal) terminal = TERMINAL_NONE;`. Releasing restores the caller's. */
struct terminal {
	int listener, master;
	int outer; /* the caller's, borrowed; negative until it is in raw mode */
	struct termios saved;
};

#define TERMINAL_NONE                                     \
	{                                                 \
		.listener = -1, .master = -1, .outer = -1 \
	}

MUST_CHECK bool terminal_listen(struct terminal *terminal, const char *bundle, struct error *err);
/* Leaves `master` negative if @ending becomes readable first: the runtime has failed. */
MUST_CHECK bool terminal_accept(struct terminal *terminal, int outer, int ending,
				struct error *err);
/* Gives the container's the size that the caller's has now. */
void terminal_follow_size(const struct terminal *terminal);
void terminal_release(struct terminal *terminal);
