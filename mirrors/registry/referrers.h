/* Listing and attaching referrers, with or without the registry's API for them. */
#pragma once

#include "mirrors/registry/exchange.h"

/* The URL in `Link: <URL>; rel="next"` (RFC 8288), or NULL. */
const char *registry_next_link(struct arena *arena, const struct http_response *response);
/* Two of the repository's operations. */
bool registry_referrers(struct arena *arena, struct repository *self, const struct digest *subject,
			struct descriptors *out, struct error *err);
bool registry_attach(struct repository *self, const struct store *store,
		     const struct descriptor *what, const struct digest *subject,
		     struct error *err);
