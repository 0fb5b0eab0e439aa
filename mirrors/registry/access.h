/* Answering a registry's challenge: Basic, or a Bearer token from the service that it names. */
#pragma once

#include "mirrors/registry/exchange.h"

/* The Authorization header to send, or NULL, and the version of the access that it belongs to. */
const char *registry_authorization(struct arena *arena, struct registry *registry,
				   unsigned *version);

/*
 * Comes before each write, and trades a token that was asked only for pulling. Not every registry
 * challenges for the right that is missing: some name only "pull" again, and some answer 403.
 */
MUST_CHECK bool registry_ask_for_push(struct registry *registry, struct error *err);

enum login_outcome {
	LOGIN_UNCHANGED, /* the same login, for the same scopes */
	LOGIN_RENEWED,
	LOGIN_BY_OTHER_THREAD,
};

/* Answers the challenge in @refusal, unless the access has changed since @version. */
MUST_CHECK bool registry_log_in(struct registry *registry, const struct http_response *refusal,
				unsigned version, enum login_outcome *out, struct error *err);
