/* Requests to one repository, with login, redirects and retries. All are thread-safe. */
#pragma once

#include "mirrors/registry/exchange.h"

#define ACCEPT_MANIFESTS                                                   \
	"Accept: " MEDIA_INDEX ", " MEDIA_MANIFEST ", " MEDIA_DOCKER_INDEX \
	", " MEDIA_DOCKER_MANIFEST

/*
 * Sends @request, whose URL may be relative to the repository's. Logs in when challenged,
 * follows redirects, and repeats it up to @attempts times while the fault looks passing; a sink
 * gets each byte once. Any final status is success.
 */
MUST_CHECK bool registry_send(struct arena *arena, struct registry *registry,
			      const struct http_request *request, unsigned attempts,
			      struct http_response *out, struct error *err);

/* @reference is a tag or digest. Leaves the digest in @out unset if there is no such manifest. */
MUST_CHECK bool registry_get_manifest(struct arena *arena, struct registry *registry,
				      const char *reference, struct descriptor *out,
				      struct str *bytes, struct error *err);

/* Both succeed if @reference names those bytes afterwards, even if the write was refused. */
MUST_CHECK bool registry_put_manifest(struct registry *registry, const char *reference,
				      const char *media_type, struct str bytes, struct error *err);
MUST_CHECK bool registry_put_stored(struct registry *registry, const struct store *store,
				    const struct descriptor *what, const char *reference,
				    struct error *err);
