/*
 * A loopback proxy, through which another program's resolver (uv, npm) reads one mirror.
 *
 * The program speaks plain HTTP to us, and we make each request for it, so approval, credentials,
 * CAs, retries, fallback, file: mirrors, --offline and the fetch log apply as to our own. It never
 * holds a secret and is granted no tunnel. To that end it sees every URL as an http: one: in
 * `index_url`, and in the links of the pages that it reads.
 */
#pragma once

#include "mirrors/fetch.h"

struct proxy {
	const char *index_url; /* the mirror as the program must name it; ends in a slash */
	const char *folder;    /* empty scratch, which is also its HOME */
	/*
	 * Its whole environment: our PATH, that HOME, the proxy, `index_url` as uv's index and
	 * npm's registry, and what shuts out their configuration files. It may be added to.
	 */
	struct strings env;
	struct proxy_state *state;
};

/* Serves until released. Start it as `AUTO(proxy) proxy = { 0 };`. */
MUST_CHECK bool proxy_start(struct arena *arena, const struct fetcher *fetcher, const char *mirror,
			    struct proxy *out, struct error *err);

/* The answer to one request: a file of a mirror's, a page of the router's, or else "not found". */
struct proxy_route {
	const char *mirror, *link;
	const char *media_type;
	struct str page;
};

/* Called on any of the proxy's threads, with the path beneath `index_url`. */
typedef bool proxy_router(void *context, struct arena *arena, const char *path,
			  struct proxy_route *out, struct error *err);

/* The same for an index that @router makes up. The program can reach nothing else. */
MUST_CHECK bool proxy_start_routed(struct arena *arena, const struct fetcher *fetcher,
				   proxy_router *router, void *context, struct proxy *out,
				   struct error *err);

/*
 * Fails with the first request that was refused or that the mirror could not answer; "not found"
 * is an answer. Ask after the program ends, whatever its status: this is the better explanation
 * of a failure, and npm passes over an optional package that it could not read.
 */
MUST_CHECK bool proxy_check(const struct proxy *proxy, struct error *err);

void proxy_release(struct proxy *proxy);
