/* Writing referrers into a registry, wherever it will show them again. See referrers.h. */
#pragma once

#include "mirrors/registry/exchange.h"

/* The repository's operation. */
bool registry_attach(struct repository *self, const struct store *store,
		     const struct descriptors *manifests, const struct digest *subject,
		     struct error *err);
