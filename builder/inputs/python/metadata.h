/* What a wheel that no index describes says of itself. */
#pragma once

#include "base/store/store.h"
#include "builder/inputs/python/requirement.h"

struct python_metadata {
	const char *name, *version; /* the name is normalised */
	struct python_requirements dependencies;
};

/* Of the stored wheel @archive. Fails with FAULT_INPUT if any of it is malformed. */
MUST_CHECK bool python_metadata_read(struct arena *arena, const struct store *store,
				     const struct blob *archive, struct python_metadata *out,
				     struct error *err);
