#include "mirrors/recorder/endpoint.h"

#include <arpa/inet.h>

struct endpoints endpoints_usual(struct arena *arena)
{
	const struct in_addr loopback = { .s_addr = htonl(INADDR_LOOPBACK) };
	struct endpoints usual = { 0 };

	vec_push(arena, &usual, { .protocol = PROTOCOL_DNS, .address = loopback, .port = 53 });
	vec_push(arena, &usual, { .protocol = PROTOCOL_HTTP, .address = loopback, .port = 80 });
	vec_push(arena, &usual, { .protocol = PROTOCOL_HTTPS, .address = loopback, .port = 443 });
	return usual;
}

void endpoints_add(struct arena *arena, struct endpoints *endpoints, const struct url *url)
{
	struct endpoint wanted = {
		.protocol = streq(url->scheme, "https") ? PROTOCOL_HTTPS : PROTOCOL_HTTP,
		.port = (uint16_t)url->port,
	};

	if (url_is_file(url) || endpoints->len == MAX_ENDPOINTS)
		return;
	if (inet_pton(AF_INET, url->host, &wanted.address) != 1 || !wanted.address.s_addr)
		wanted.address.s_addr = htonl(INADDR_LOOPBACK);
	vec_each (other, endpoints)
		if (other->port == wanted.port && other->address.s_addr == wanted.address.s_addr)
			return;
	vec_push(arena, endpoints, wanted);
}
