/* Repositories that `imgbuild vendor` has filled, which hold pinned files as blobs. */
#pragma once

#include "mirrors/registry/registry.h"

/*
 * Those that @mirrors names, for a fetcher. Each is opened when it is first asked, with the
 * machine's own registry logins.
 */
const struct vendor_registries *vendor_registries_new(struct arena *arena,
						      const struct mirrors *mirrors,
						      const struct registry_settings *settings);
