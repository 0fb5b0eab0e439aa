/* A small HTTP/1.1 server on 127.0.0.1, for a client of our own that only ever asks for things. */
#pragma once

#include "base/memory/buf.h"
#include "base/memory/vec.h"

struct loopback_request {
	const char *method, *target;
	struct strings headers; /* "name=value", names in lower case */
	int client;		/* the socket to answer on */
};

/* Reads a request line and its headers. False if they are malformed. */
bool loopback_parse_head(struct arena *arena, struct str head, struct loopback_request *out);

/* Called on any of the server's threads. The connection is closed after it. */
typedef void loopback_handler(void *context, struct arena *arena,
			      const struct loopback_request *request);

struct loopback {
	unsigned port;
	struct loopback_state *state;
};

MUST_CHECK bool loopback_start(struct loopback *server, loopback_handler *handler, void *context,
			       struct error *err);
/* Waits for the requests under way. */
void loopback_release(struct loopback *server);

/* Sends the head of an answer. @headers are "Name: value", and may be NULL. False if it hung up. */
bool loopback_begin(const struct loopback_request *request, long status,
		    const struct strings *headers, uint64_t length);
/* The same, with its whole body. */
void loopback_answer(const struct loopback_request *request, long status,
		     const struct strings *headers, struct str body);
