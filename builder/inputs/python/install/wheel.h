/* One wheel, installed as the wheel specification has it, but as a list of entries. */
#pragma once

#include "builder/inputs/python/install/venv.h"

struct wheel {
	struct arena arena;
	const struct pin *pin;
	struct blob archive; /* in the store: the pin's file, or what was built from it */

	struct entries files; /* regular files only, sorted by path */
	struct str metadata;
};

struct wheels {
	VEC_OF(struct wheel);
};

/*
 * Fills in `files` and `metadata`. Fails with FAULT_REJECTED if RECORD does not vouch for every
 * file, or if the wheel is not the pin's project and version. Cached, and thread-safe.
 */
MUST_CHECK bool wheel_install(const struct store *store, const struct venv *venv, bool ignore_cache,
			      struct wheel *wheel, struct error *err);

void wheels_release(struct wheels *wheels);
