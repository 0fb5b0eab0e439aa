/* The image's interpreter and C library: what markers and wheel tags are matched against. */
#pragma once

#include "builder/lock/lock.h"
#include "builder/state.h"
#include "oci/tree/content.h"

struct python_target {
	const struct platform *platform;
	const char *executable; /* in the image */
	const char *version;	/* "3.11.2" */
	const char *series;	/* "3.11" */
	unsigned minor;
	unsigned glibc_minor; /* 36 for glibc 2.36; zero without glibc */
	bool has_musl;
};

/* The interpreter @named, or else the first on PATH. Fails with FAULT_INPUT if it is no CPython 3.
 */
MUST_CHECK bool python_target_of(struct arena *arena, const struct image_state *state,
				 const char *named, struct python_target *out, struct error *err);
/* The first that a base has or pins promise. @path is the recipe's own PATH, or NULL. */
MUST_CHECK bool python_target_foresee(const struct resolution *resolution, const char *path,
				      struct python_target *out, struct error *err);
bool python_fail_without_interpreter(struct error *err);

/* "Python 3.11.2 on linux/amd64 with glibc 2.36" */
const char *python_target_text(struct arena *arena, const struct python_target *target);
