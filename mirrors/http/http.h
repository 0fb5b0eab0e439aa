/*
 * One HTTP exchange, over libcurl. It follows no redirect and reads no proxy, netrc or cookie
 * setting of its own: policy belongs to the caller. Each thread keeps its connections open.
 */
#pragma once

#include "base/io/archive.h"

#define HTTP_DEFAULT_MAX_SIZE (16 * MIB)

/* How to reach a server. Any member may be unset. */
struct http_route {
	const char *proxy;
	const char *no_proxy; /* hosts that bypass it, in curl's syntax */
	const char *ca_file;
	const char *client_cert; /* PEM, with its key unless that is in client_key */
	const char *client_key;
	const char *addresses;	/* "HOST:PORT:ADDRESS,…": connect to these, asking no resolver */
	uint64_t stall_timeout; /* milliseconds without progress; zero means a minute */
};

struct http_request {
	const char *method; /* NULL is GET */
	const char *url;
	struct strings headers; /* "Name: value" */
	const struct http_route *route;
	struct str body;	   /* for a small upload */
	const struct extent *file; /* or this, for a large one */
	struct sink sink;	   /* gets the body of a 2xx answer; unset, it is kept as `body` */
	uint64_t max_size;	   /* of that body; zero means 16 MiB */
	bool allows_compression;   /* for text; the limit holds for what is decompressed */
};

struct http_response {
	long status;
	struct strings headers;		 /* "name=value", names in lower case */
	const char *redirect;		 /* the absolute URL of a 3xx answer, or NULL */
	struct str body;		 /* unless the sink had it; an error's is cut at 64 KiB */
	uint64_t size;			 /* of the body that came, even if it broke off */
	struct strings redirect_headers; /* of the answers before it, if a caller followed any */
};

/* The `reason` of a failure in which the server's certificate was not trusted. */
#define REASON_UNTRUSTED "untrusted_certificate"

/*
 * Any status is success. Fails with FAULT_UNAVAILABLE if no whole answer came. @out has its status
 * and headers before the sink is first called.
 */
MUST_CHECK bool http_send(struct arena *arena, const struct http_request *request,
			  struct http_response *out, struct error *err);

/* True if the same request may fare better later. */
bool http_status_may_pass(long status);

/* The value of an Authorization header. */
const char *http_basic_login(struct arena *arena, const char *user, const char *password);

/* @name in lower case. NULL if absent. */
const char *http_header(const struct http_response *response, const char *name);
