/* One wheel, installed as the wheel specification has it, but as a list of entries. */
#pragma once

#include "builder/inputs/python/install/venv.h"

struct wheel {
	struct arena arena;
	const struct pin *pin;
	struct blob archive;	     /* in the store: the pin's file, or what was built from it */
	const struct origin *origin; /* NULL for the usual one */
	const char *direct_url;	     /* the text of its direct_url.json, or NULL */

	struct entries files; /* regular files only, sorted by path */
	struct str metadata;
	const char *irregularity; /* what is wrong with its RECORD, or NULL */
};

struct wheels {
	VEC_OF(struct wheel);
};

/*
 * Fills in the rest. Fails with FAULT_REJECTED if the wheel is not the pin's project and version.
 * Cached, and thread-safe.
 */
MUST_CHECK bool wheel_install(const struct store *store, const struct venv *venv, bool ignore_cache,
			      struct wheel *wheel, struct error *err);

const struct origin *wheel_origin(const struct wheel *wheel);

/* The METADATA of the stored wheel @archive, which is not installed. */
MUST_CHECK bool wheel_read_metadata(struct arena *arena, const struct store *store,
				    const struct blob *archive, struct str *out, struct error *err);

void wheels_release(struct wheels *wheels);
