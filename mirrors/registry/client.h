/*
 * Private to mirrors/registry*.c: requests to one repository, with login, redirects and retries.
 * Every function is thread-safe.
 */
#pragma once

#include "mirrors/registry/login.h"
#include "mirrors/registry/registry.h"

#include <pthread.h>

#define REGISTRY_ATTEMPTS 5
#define REGISTRY_MAX_TOKEN_SIZE (32 * KIB)
#define REGISTRY_MAX_SCOPES_SIZE (4 * KIB)

/* What has been agreed with the registry. Threads change it, so it holds nothing of an arena. */
struct registry_access {
	pthread_mutex_t mutex; /* recursive */
	unsigned logins;
	char authorization[REGISTRY_MAX_TOKEN_SIZE];
	char scopes[REGISTRY_MAX_SCOPES_SIZE]; /* all that were asked for, between blanks */
	char source[256];		       /* of the login, or "" */
};

struct registry {
	struct repository repository;
	const char *host, *path;
	struct url api; /* ends in /v2/PATH/ */
	struct registry_settings settings;

	/* Both NULL, unless the registry is an approved mirror. */
	const struct fetcher *fetcher;
	const struct mirror *mirror;

	struct registry_access access;
};

/*
 * Sends @request, whose URL may be relative to the repository's. Logs in when challenged,
 * follows redirects, and repeats it up to @attempts times while the fault looks passing; a sink
 * gets each byte once. Any final status is success.
 */
MUST_CHECK bool registry_send(struct arena *arena, struct registry *registry,
			      const struct http_request *request, unsigned attempts,
			      struct http_response *out, struct error *err);

/* One exchange with @url, if the rules allow one. @authorization may be NULL. */
MUST_CHECK bool registry_exchange(struct arena *arena, const struct registry *registry,
				  const struct url *url, const struct http_request *request,
				  const char *authorization, struct http_response *out,
				  struct error *err);

/* True, after a pause, if attempt number @attempt failed in a way that another might not. */
bool registry_should_retry(const struct registry *registry, unsigned attempt, unsigned attempts,
			   const struct http_response *response, const struct error *err);

/* Fails with what the unwanted @response says. @action completes "cannot …". */
MUST_CHECK bool registry_refuse(struct registry *registry, const struct http_response *response,
				const char *action, struct error *err);

bool registry_is_loopback(const struct url *url);
/* A registry may send us to storage or a token service, but never from TLS into the clear. */
bool registry_may_reach(const struct registry *registry, const struct url *url);

/* registry_access.c */

/* The Authorization header to send, or NULL, and how many logins came before. */
const char *registry_authorization(struct arena *arena, struct registry *registry,
				   unsigned *logins);
/* Answers the challenge in @refusal, unless another thread has logged in since @logins. */
MUST_CHECK bool registry_log_in(struct registry *registry, const struct http_response *refusal,
				unsigned logins, struct error *err);
/* Marks @err as a refused login, and says which one was used or how to supply one. */
void registry_explain_denial(struct registry *registry, struct error *err);

/* registry_mirror.c */

/* Sends @request by the rules of the registry's mirror, which follow redirects and retry. */
MUST_CHECK bool registry_mirror_send(struct arena *arena, const struct registry *registry,
				     const struct url *url, const struct http_request *request,
				     struct http_response *out, struct error *err);

/* registry.c */

/* The caller sets `api`. */
struct registry *registry_new(struct arena *arena, const char *host, const char *path);

/* @reference is a tag or digest. Leaves the digest in @out unset if there is no such manifest. */
MUST_CHECK bool registry_get_manifest(struct arena *arena, struct registry *registry,
				      const char *reference, struct descriptor *out,
				      struct str *bytes, struct error *err);
MUST_CHECK bool registry_put_manifest(struct arena *arena, struct registry *registry,
				      const char *reference, const char *media_type,
				      struct str bytes, struct http_response *out,
				      struct error *err);

/* registry_referrers.c */

/* The URL in `Link: <URL>; rel="next"` (RFC 8288), or NULL. */
const char *registry_next_link(struct arena *arena, const struct http_response *response);
/* Two of the repository's operations. */
bool registry_referrers(struct arena *arena, struct repository *self, const struct digest *subject,
			struct descriptors *out, struct error *err);
bool registry_attach(struct repository *self, const struct store *store,
		     const struct descriptor *what, const struct digest *subject,
		     struct error *err);
