/* Getting this process ready to run sandboxes. */
#pragma once

#include "base/error.h"

enum isolation {
	ISOLATION_NONE,
	ISOLATION_NAMESPACES,
	ISOLATION_CHROOT
};

const char *isolation_name(enum isolation isolation);

/*
 * Makes this process root: for an ordinary user, root of a new user namespace that maps the
 * user's subordinate ids. Files on the host still belong to the user.
 * Call it before any thread starts. It fails with FAULT_SYSTEM, saying what to enable.
 */
MUST_CHECK bool isolation_become_root(struct error *err);

/*
 * Checks that sandboxes of this kind can be had, under the same rule about threads. For
 * namespaces the process becomes root and takes a mount table of its own, so that no mount
 * outlives it.
 */
MUST_CHECK bool isolation_prepare(enum isolation isolation, struct error *err);

/* Gives the new user namespace of @pid every id that ours has, unchanged. */
MUST_CHECK bool isolation_share_ids(int pid, struct error *err);
