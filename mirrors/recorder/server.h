/* DNS, HTTP and HTTPS on the sockets of a step's namespace. The last two are libmicrohttpd's. */
#pragma once

#include "base/memory/buf.h"
#include "mirrors/recorder/authority.h"
#include "mirrors/recorder/endpoint.h"

#include <sys/types.h>

#define SERVER_MAX_HEAD (64 * KIB)
#define SERVER_MAX_BODY (16 * MIB)
#define SERVER_MAX_CONNECTIONS 512

struct server_request {
	const char *method;
	const char *scheme, *host, *target; /* as the client sent them; the host may be NULL */
	const char *accept, *range;	    /* or NULL */
	bool is_gzipped;
	struct str body;
};

/* The body is the first of these that is set: a reader, a part of a file, or the text. */
struct server_reply {
	long status;
	struct strings headers; /* "name=value" */
	uint64_t size;
	/* It may block. Gives zero at the end, and -1 on a failure. */
	ssize_t (*read)(void *context, uint64_t offset, char *bytes, size_t room);
	void *context; /* in the request's arena, which lasts until the reply is sent */
	int fd;	       /* negative if unset; the server closes it, also after a reader */
	uint64_t offset;
	const char *text;
};

/* Called on a thread for each connection, and may block. */
typedef void server_handler(void *context, struct arena *arena,
			    const struct server_request *request, struct server_reply *reply);

struct server {
	struct server_state *state;
};

/* Takes over @sockets, one for each endpoint. */
MUST_CHECK bool server_start(struct server *server, const struct endpoints *endpoints,
			     const int *sockets, struct authority *authority,
			     server_handler *handler, void *context, struct error *err);
/* Waits for the handlers under way. */
void server_release(struct server *server);

/* The URL that @request is for. Fails with FAULT_INPUT. */
MUST_CHECK bool server_request_url(struct arena *arena, const struct server_request *request,
				   struct url *out, struct error *err);

/* Narrows a reply of status 200 to the one range that @range asks for, if it does. */
void server_reply_narrow(struct arena *arena, struct server_reply *reply, const char *range);
