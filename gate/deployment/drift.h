/* Compares a container's files with the image that it was started from. */
#pragma once

#include "base/memory/map.h"
#include "gate/verify.h"
#include "oci/tree/diff.h"

struct drift {
	const char *path; /* a folder, or a tar as `docker export` writes it */
	const struct store *store;
	bool ignore_owners; /* and capabilities, which unpacking without root loses too */
};

/* Adds a check of the files against @manifest, which is one of those in @verification's image. */
MUST_CHECK bool drift_check(const struct drift *drift, const struct verification *verification,
			    const struct manifest *manifest, struct error *err);

/* Maps each path to its origin, as the builder signed it. Empty for another tool's image. */
struct map drift_origins(const struct verification *verification, const struct manifest *manifest);

/* "/usr/bin/env: content (deb:coreutils)". @origin may be NULL. */
const char *drift_line(struct arena *arena, const struct file_change *change,
		       const struct origin *origin);
