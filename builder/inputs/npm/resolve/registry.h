/* An npm registry: its list of each package's versions, its tarballs and their integrity. */
#pragma once

#include "builder/lock/lock.h"
#include "mirrors/fetch.h"

/* What the registry says of one version. All is NULL if it has no such version. */
struct npm_release {
	const char *integrity;
	const char *link; /* the tarball's URL */
};

/* All of these are thread-safe. */
MUST_CHECK bool npm_registry_release(struct arena *arena, const struct fetcher *fetcher,
				     const struct pin *pin, struct npm_release *out,
				     struct error *err);

/* Where nearly every registry keeps a tarball, and so what a pin's path is. */
const char *npm_registry_path(struct arena *arena, const char *name, const char *version);

/* Gets @pin's tarball, from its path or else by the registry's link. Its file may be unset. */
MUST_CHECK bool npm_registry_download(const struct fetcher *fetcher, const struct pin *pin,
				      struct blob *out, struct error *err);

MUST_CHECK bool npm_fetch_tarball(const struct fetcher *fetcher, const struct pin *pin,
				  struct error *err);

/*
 * Checks a stored file against the strongest hashes of a Subresource Integrity string. Fails with
 * FAULT_REJECTED if it matches none, and with FAULT_INPUT if there is none. A pass is remembered.
 */
MUST_CHECK bool npm_integrity_check(const struct store *store, const struct blob *file,
				    const char *integrity, struct error *err);
