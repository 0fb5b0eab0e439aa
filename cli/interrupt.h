/*
 * Ctrl-C, SIGTERM and SIGHUP: stop at once, and leave nothing temporary behind.
 *
 * Cleaning up beside running threads could let one save what it made of a half-removed folder. So
 * the handler executes this program anew, which ends every thread in one step. The new image stops
 * the children, removes the temporary folders, and dies of the same signal.
 */
#pragma once

#include "base/memory/vec.h"

/* Call it first. Returns unless @words are those that the handler passes. */
void interrupt_finish_if_asked(struct strings words);

/* A signal that was ignored, as under nohup, stays so. */
void interrupt_install(void);
/* For a worker after fork(), which cleans up after itself but leaves the telling to its parent. */
void interrupt_install_in_child(void);
