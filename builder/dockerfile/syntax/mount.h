/* The value of RUN --mount. */
#pragma once

#include "builder/dockerfile/syntax/expand.h"

enum run_mount_type {
	RUN_MOUNT_BIND,
	RUN_MOUNT_CACHE,
	RUN_MOUNT_SECRET,
	RUN_MOUNT_SSH,
	RUN_MOUNT_TMPFS,
};

struct run_mount {
	enum run_mount_type type;
	const char *from, *source; /* a stage or image, and a path in it; either may be NULL */
	const char *target;	   /* may be relative; NULL for a secret that is only a variable */
	const char *id, *env;	   /* of a secret */
	bool is_read_only, is_required;
	uint64_t mode, uid, gid; /* of a cache or secret */
	uint64_t size;		 /* of a tmpfs, or zero */
};

/* The value of @key as it is written, or NULL. */
const char *run_mount_field(struct arena *arena, const char *text, const char *key);

/* Expands each value, and fills in Docker's defaults. Fails with FAULT_INPUT. */
MUST_CHECK bool run_mount_parse(struct expander *expander, const char *text, struct run_mount *out,
				struct error *err);
