/* URLs, parsed by the same code that will fetch them. */
#pragma once

#include "base/error.h"
#include "base/text/str.h"

struct url {
	const char *scheme;	     /* "http", "https" or "file" */
	const char *host;	     /* lower case; "" for a file */
	unsigned port;		     /* the scheme's, if none is written */
	const char *path;	     /* still percent-encoded, without dot segments */
	const char *user, *password; /* or NULL */
	const char *text;	     /* the whole URL without user, password or fragment */
	const char *shown;	     /* nor its query, which may hold a token: safe to show */
};

MUST_CHECK bool url_parse(struct arena *arena, const char *text, struct url *out,
			  struct error *err);
/* Resolves @link against @base, as a browser would. */
MUST_CHECK bool url_resolve(struct arena *arena, const char *base, const char *link,
			    struct url *out, struct error *err);
/* @base, one slash and @path, percent-encoded. */
const char *url_join(struct arena *arena, const char *base, const char *path);
bool url_same_server(const struct url *a, const struct url *b);
bool url_is_file(const struct url *url);
/* The path of a file: URL, decoded; "" if it cannot be. */
const char *url_file_path(struct arena *arena, const struct url *url);
/* If @url is @base or lies beneath it, the rest of its path, without a leading slash; else NULL. */
const char *url_beneath(const struct url *base, const struct url *url);

/* "host", or "host:port" if the port is not the scheme's; and the same after "scheme://". */
const char *url_authority(struct arena *arena, const struct url *url);
const char *url_origin(struct arena *arena, const struct url *url);

/* Parses a URL, or makes a file: one of a path, which is taken from @folder if it is relative. */
MUST_CHECK bool url_parse_location(struct arena *arena, const char *folder, const char *text,
				   struct url *out, struct error *err);
