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

/*
 * Opens a stored tarball. Fails with FAULT_REJECTED unless it has the pin's integrity and calls
 * itself by the pin's name and version. Thread-safe.
 */
MUST_CHECK bool npm_tarball_open(const struct store *store, const struct pin *pin,
				 struct npm_tarball *out, struct error *err);
void npm_tarball_release(struct npm_tarball *tarball);

MUST_CHECK bool npm_read_manifest(const struct store *store, const struct tree_entry *file,
				  cJSON **out, struct error *err);

/* The places beneath the prefix where a pin is installed. */
struct strings npm_pin_locations(struct arena *arena, const struct pin *pin);
