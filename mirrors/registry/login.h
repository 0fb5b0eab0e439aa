/* The logins that `docker login` and its kin save: in a file, or with a credential helper. */
#pragma once

#include "base/error.h"
#include "base/memory/vec.h"

/* A zeroed login is anonymous. */
struct registry_login {
	const char *authorization; /* "Basic …" or "Bearer …", or NULL */
	const char *refresh_token; /* to trade at the token service, or NULL */
	const char *source;	   /* the file or helper, for messages */
};

/* Takes the login for @host and @path from the first of @files that has one. */
MUST_CHECK bool registry_login_find(struct arena *arena, const struct strings *files,
				    const char *host, const char *path, struct registry_login *out,
				    struct error *err);

/* The Bearer challenge in a WWW-Authenticate header (RFC 9110, section 11.6.1). */
struct registry_challenge {
	const char *realm, *service, *scope; /* each may be NULL */
};

/* Adds what @header offers to @out. */
void registry_challenge_parse(struct arena *arena, const char *header,
			      struct registry_challenge *out);
