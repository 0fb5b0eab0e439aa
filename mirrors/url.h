/* URLs, parsed by the same code that will fetch them. */
#pragma once

#include "base/error.h"
#include "base/str.h"

struct url {
	const char *scheme;	     /* "http", "https" or "file" */
	const char *host;	     /* lower case; "" for a file */
	unsigned port;		     /* the scheme's, if none is written */
	const char *path;	     /* still percent-encoded, without dot segments */
	const char *user, *password; /* or NULL */
	const char *text; /* the whole URL without user, password or fragment: safe to show */
};

MUST_CHECK bool url_parse(struct arena *arena, const char *text, struct url *out,
			  struct error *err);
/* Resolves @link against @base, as a browser would. */
MUST_CHECK bool url_resolve(struct arena *arena, const char *base, const char *link,
			    struct url *out, struct error *err);
/* @base, one slash and @path, percent-encoded. */
const char *url_join(struct arena *arena, const char *base, const char *path);
bool url_same_server(const struct url *a, const struct url *b);
