/* A repository in a registry, reached by the OCI distribution protocol (distribution-spec 1.1). */
#pragma once

#include "mirrors/fetch.h"
#include "oci/image/reference.h"
#include "oci/image/repository.h"

/* How this machine reaches the registries that its user names. */
struct registry_settings {
	struct strings login_files;   /* in the format of Docker's config.json; earlier ones win */
	struct strings trust_folders; /* each may hold HOST/ca.crt, which replaces the route's */
	struct http_route route;
	bool plain_http; /* without this, only loopback is spoken to in the clear */
	bool offline;
	bool will_write; /* some registries show a new repository only to a token that may push */
	struct reporter *reporter;
};

/* Opens the repository of @reference, whatever its tag. It lives as long as @arena. */
MUST_CHECK bool registry_open(struct arena *arena, const struct registry_settings *settings,
			      const struct reference *reference, struct repository **out,
			      struct error *err);

/* The `reason` when a tag that names something else could not be moved. */
#define REASON_IMMUTABLE "immutable_tag"

/* A tag's manifest in one request. Leaves the digest in @out unset if there is no such tag. */
MUST_CHECK bool registry_read_tag(struct arena *arena, struct repository *registry, const char *tag,
				  struct descriptor *out, struct str *bytes, struct error *err);

/* A repository on an approved mirror, which is only ever read. */
struct mirrored_repository {
	const struct fetcher *fetcher;
	const char *mirror; /* its name */
	const char *path;
};

/*
 * Both try the mirror's URLs in order: registries, or folders of OCI layouts. Every request, to a
 * token service or after a redirect too, must be one that the mirror approves, and only the
 * mirror's own credentials are used. Both are thread-safe.
 */
MUST_CHECK bool registry_mirror_resolve(struct arena *arena, const struct mirrored_repository *from,
					const char *reference, struct descriptor *out,
					struct error *err);
/* Puts a blob or manifest in the store. Vendor folders are asked first. */
MUST_CHECK bool registry_mirror_fetch(const struct mirrored_repository *from,
				      const struct descriptor *what, struct error *err);

struct mirror_sources {
	VEC_OF(struct repository *);
};

/* The repository at each of the mirror's URLs, under the same rules, to read its referrers. */
MUST_CHECK bool registry_mirror_open(struct arena *arena, const struct mirrored_repository *from,
				     struct mirror_sources *out, struct error *err);
