/* What a source distribution declares, read without running any of it. */
#pragma once

#include "builder/inputs/python/requirement.h"
#include "builder/lock/lock.h"
#include "oci/tree/content.h"

struct sdist {
	struct tree *files; /* with its one top folder as the root */
	struct python_requirements dependencies, build_requirements;
	const char *backend; /* "module" or "module:object" */
	struct strings backend_path;
};

/* The pin's file must be in the store. */
MUST_CHECK bool sdist_read(struct arena *arena, const struct store *store, const struct pin *pin,
			   struct sdist *out, struct error *err);
