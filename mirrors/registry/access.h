/* Answering a registry's challenge: Basic, or a Bearer token from the service that it names. */
#pragma once

#include "mirrors/registry/exchange.h"

/* The Authorization header to send, or NULL, and how many logins came before. */
const char *registry_authorization(struct arena *arena, struct registry *registry,
				   unsigned *logins);
/* Answers the challenge in @refusal, unless another thread has logged in since @logins. */
MUST_CHECK bool registry_log_in(struct registry *registry, const struct http_response *refusal,
				unsigned logins, struct error *err);
