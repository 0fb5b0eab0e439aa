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
	unsigned version;      /* rises whenever a request that was refused might now fare better */
	bool wants_push, asked_for_push;
	char authorization[REGISTRY_MAX_TOKEN_SIZE];
	char scopes[REGISTRY_MAX_SCOPES_SIZE]; /* that challenges named, between blanks */
	char source[256];		       /* of the login, or "" */
	char realm[2 * KIB], service[256];     /* of the last Bearer challenge, or "" */
};

/* The list of tags, as far as it tells of records. See pages.h. */
struct registry_tags {
	pthread_mutex_t mutex;
	struct arena *arena; /* emptied when the list is dropped */
	bool is_current;
	struct strings records;
	struct http_response refusal;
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
	struct registry_tags tags;
	_Atomic uint64_t chunk_size;  /* the most that one request may upload, or zero for any */
	_Atomic bool lists_referrers; /* its referrers API has been seen to work */
	_Atomic bool has_warned_of_index, has_warned_of_tags;
};

/*
 * One exchange with @url, if the rules allow one. @authorization may be NULL. Of the request's own
 * route, only the timeout counts.
 */
MUST_CHECK bool registry_exchange(struct arena *arena, const struct registry *registry,
				  const struct url *url, const struct http_request *request,
				  const char *authorization, struct http_response *out,
				  struct error *err);

/* Waits twice as long after each attempt, counted from 1. */
void registry_pause(unsigned attempt);
/* True, after a pause, if attempt number @attempt failed in a way that another might not. */
bool registry_should_retry(const struct registry *registry, unsigned attempt, unsigned attempts,
			   const struct http_response *response, const struct error *err);

/* Fails with what the unwanted @response says. @action completes "cannot …". */
MUST_CHECK bool registry_refuse(struct registry *registry, const struct http_response *response,
				const char *action, struct error *err);

/* For the next to read the list of tags afresh. */
void registry_forget_tags(struct registry *registry);

bool registry_is_loopback(const struct url *url);
/* A registry may send us to storage or a token service, but never from TLS into the clear. */
bool registry_may_reach(const struct registry *registry, const struct url *url);

/* The caller sets `api`. */
struct registry *registry_new(struct arena *arena, const char *host, const char *path);
