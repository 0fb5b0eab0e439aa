/* Where the recorder listens, inside a step's network namespace. */
#pragma once

#include "base/memory/vec.h"
#include "mirrors/http/url.h"

#include <netinet/in.h>

#define MAX_ENDPOINTS 64

enum protocol {
	PROTOCOL_DNS,
	PROTOCOL_HTTP,
	PROTOCOL_HTTPS
};

struct endpoint {
	enum protocol protocol;
	struct in_addr address;
	uint16_t port;
};

struct endpoints {
	VEC_OF(struct endpoint);
};

/* The usual port of each protocol on 127.0.0.1, where every name leads. */
struct endpoints endpoints_usual(struct arena *arena);
/* Adds what a client of @url would connect to, unless that is taken or there is no room. */
void endpoints_add(struct arena *arena, struct endpoints *endpoints, const struct url *url);
