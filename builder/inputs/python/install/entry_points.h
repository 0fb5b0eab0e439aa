/* The commands that a wheel declares in entry_points.txt. */
#pragma once

#include "builder/inputs/python/install/venv.h"

struct launcher {
	const char *name; /* of a file in the environment's bin folder */
	const char *script;
};

struct launchers {
	VEC_OF(struct launcher);
};

/* Fails with FAULT_INPUT on a name that is no file name, or a target that is no Python object. */
MUST_CHECK bool entry_points_read(struct arena *arena, struct str text, const struct venv *venv,
				  struct launchers *out, struct error *err);
