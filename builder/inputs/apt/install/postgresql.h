/* The cluster that PostgreSQL's package creates, without the clock and the random numbers in it. */
#pragma once

#include "builder/state.h"

#define POSTGRESQL_CONTROL "/global/pg_control"

/*
 * Dates the cluster in @folder with the lock's epoch. It is left alone unless it is of version 12
 * to 17, was shut down cleanly, and is still in its first segment of log.
 */
MUST_CHECK bool postgresql_settle(struct image_state *state, const char *folder, struct error *err);
