/* A package's tarball, as the files that npm would write from it. */
#pragma once

#include "base/json/json.h"
#include "builder/lock/lock.h"
#include "oci/tree/content.h"

struct npm_tarball {
	struct arena arena;
	struct entries files; /* regular files only, with paths such as "/lib/index.js" */
	cJSON *manifest;
};

/* A pin's attribute: the version in its package.json, where the registry lists it as another. */
#define PIN_OWN_VERSION "own_version"

/*
 * Opens a stored tarball, or a commit's archive. Fails with FAULT_REJECTED unless it has the pin's
 * integrity and calls itself by the pin's name and version. Thread-safe.
 */
MUST_CHECK bool npm_tarball_open(const struct store *store, const struct pin *pin,
				 struct npm_tarball *out, struct error *err);
/* The same in two steps, the first of which does not ask what it calls itself. */
MUST_CHECK bool npm_tarball_read(const struct store *store, const struct pin *pin,
				 struct npm_tarball *out, struct error *err);
MUST_CHECK bool npm_tarball_check(const struct npm_tarball *tarball, const struct pin *pin,
				  struct error *err);
void npm_tarball_release(struct npm_tarball *tarball);

MUST_CHECK bool npm_read_manifest(const struct store *store, const struct tree_entry *file,
				  cJSON **out, struct error *err);

/* The places beneath the prefix where a pin is installed. */
struct strings npm_pin_locations(struct arena *arena, const struct pin *pin);
