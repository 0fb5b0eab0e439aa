/*
 * Private to mirrors/registry/: a session with one repository, and single exchanges with it.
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

/* Marks @err as a refused login, and says which one was used or how to supply one. */
void registry_explain_denial(struct registry *registry, struct error *err);

/* The caller sets `api`. */
struct registry *registry_new(struct arena *arena, const char *host, const char *path);
