/* Downloads into the store, from approved mirrors only. Every function is thread-safe. */
#pragma once

#include "base/store/store.h"
#include "mirrors/fetch_log.h"
#include "mirrors/mirrors.h"

/* How many downloads run at once. They wait on the network, so this is not the core count. */
#define FETCH_THREADS 8

/* The `reason` of a failure in which the server answered 401 or 403. */
#define REASON_FORBIDDEN "forbidden"

struct fetcher;

/* Repositories that hold pinned files by digest; see mirrors/registry/vendor.h. */
struct vendor_registries {
	/* Puts @wanted in the store. Its size may be unknown, and then zero. */
	bool (*get)(const struct vendor_registries *self, const struct fetcher *fetcher,
		    const struct blob *wanted, struct error *err);
};

struct fetcher {
	struct mirrors *mirrors;
	const struct store *store;
	struct reporter *reporter;
	bool offline;					   /* only the store and file: mirrors */
	const struct fetch_log *log;			   /* or NULL */
	const struct vendor_registries *vendor_registries; /* or NULL */
};

struct fetch {
	const char *mirror;
	const char *path;   /* beneath each of the mirror's URLs in turn; not yet percent-encoded */
	const char *link;   /* or a whole URL that the mirror's own index gave */
	const char *url;    /* or, without a mirror, one that mirrors_match_url() finds one for */
	const char *accept; /* the Accept header, or NULL */
	/* If its digest is set, only this content is taken, and the store is asked first. */
	struct blob expected;
	bool optional; /* a file that no URL has is no error; its digest is then unset */

	/* Rarely needed. */
	bool *was_forbidden; /* if set, an optional file may also be answered with 403, as this
				tells */
	uint64_t max_size;   /* of content of unknown size, if less than the mirror's will do */
	const char *sha512;  /* in hex: where an index has only this, it stands for the digest */
	const char *second_path; /* tried at each URL after `path`, in place of by-hash */
	size_t first_url;	 /* the number of the URL to start with */
};

struct fetched {
	struct blob blob; /* with its true size, whatever was expected */
	const char *url;  /* where it came from, after redirects; NULL from the store */
};

/*
 * Tries the mirror's URLs in order, with retries. Expected content is also looked for under
 * by-hash/sha256/HEX, as a vendor folder keeps it, and only there if it has no path or link.
 * Fails with FAULT_REJECTED on other content or an unapproved URL, and with FAULT_UNAVAILABLE if
 * no URL answers.
 */
MUST_CHECK bool fetch(struct arena *arena, const struct fetcher *fetcher,
		      const struct fetch *wanted, struct fetched *out, struct error *err);

/*
 * Sends one request of a protocol that lives on a mirror, such as git's, under the same rules:
 * the URL and each redirect must be approved, and the mirror's route and credentials are added.
 * It is retried until the sink has had a byte, and after that only resumed.
 * Any final status is success. *@final_url is the URL that answered.
 */
MUST_CHECK bool fetch_send(struct arena *arena, const struct fetcher *fetcher,
			   const struct mirror *mirror, const struct http_request *request,
			   struct http_response *out, const char **final_url, struct error *err);
