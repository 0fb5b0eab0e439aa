/* Keeping a link or redirect from steering a request into the machine's own networks. */
#pragma once

#include "mirrors/http/url.h"

#include <sys/socket.h>

/*
 * "loopback", "private", "link-local" or the like; NULL for a public address. An IPv4 address
 * inside an IPv6 one is judged as itself.
 */
const char *address_restriction(const struct sockaddr *address);

/*
 * Resolves the host of @url and fails with FAULT_REJECTED unless all its addresses are public.
 * *@addresses lists them as "a.b.c.d,[::x]", or is NULL for a name that does not resolve here.
 */
MUST_CHECK bool address_resolve_public(struct arena *arena, const struct url *url,
				       const char **addresses, struct error *err);
