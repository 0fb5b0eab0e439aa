/*
 * Getting one thing from a mirror in spite of faults. Its sources are tried in order; those that
 * failed in a way that may pass are tried again in further rounds, after a growing pause or the
 * one that Retry-After asks for. A download that breaks off goes on from where it stopped.
 */
#pragma once

#include "mirrors/fetch.h"

struct source {
	const char *url;
	const char *fallback; /* the same file elsewhere on that server, or NULL */
	uint64_t bit;	      /* its server's in the mirror's `failing`, or zero */
};

struct retrieval {
	const struct fetcher *fetcher;
	const struct mirror *mirror;
	VEC(struct source) sources;
	size_t first_url;	     /* of the mirror's, for retrieval_add_urls() */
	struct http_request request; /* but for its URL */
	/* Optional, and given the sink's context: hears of the answer before its first byte. */
	void (*begin)(void *context, const struct http_response *response);
	/* Both get the sink's context. Without rewind(), a sink that was written to is final. */
	void (*rewind)(void *context);
	bool (*finish)(void *context, struct error *err); /* optional: judges the whole body */
	bool is_pinned; /* finish() would notice a file that changed between two parts */
};

struct retrieved {
	struct http_response response;
	const char *url;     /* that gave it, after redirects */
	const char *history; /* a line for each URL that was tried in vain */
};

/* Adds @path beneath each of the mirror's vendor folders. */
void retrieval_add_vendors(struct arena *arena, struct retrieval *retrieval, const char *path);
/* Adds @path and @fallback, each percent-encoded or NULL, beneath each of the mirror's URLs. */
void retrieval_add_urls(struct arena *arena, struct retrieval *retrieval, const char *path,
			const char *fallback);
/* Adds where mirrors_match_url() said to look for @url, given the path of that match. */
void retrieval_add_match(struct arena *arena, struct retrieval *retrieval, const char *path,
			 const char *url);

/*
 * Gives the first 2xx answer that finish() accepts. Failing that, it gives the most telling of
 * the outcomes: a refusal, another error, another status, and last of all "not found".
 */
MUST_CHECK bool retrieval_run(struct arena *arena, const struct retrieval *retrieval,
			      struct retrieved *out, struct error *err);

bool status_is_missing(long status);
/* Fails with FAULT_UNAVAILABLE, saying what the status of @response means for the user. */
bool fail_status(const struct mirror *mirror, const struct http_response *response,
		 struct error *err);
