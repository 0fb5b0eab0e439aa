/* The approved mirrors: those that the operator's file lists, or else the machine's own. */
#pragma once

#include "base/report.h"
#include "mirrors/http.h"
#include "mirrors/url.h"

struct mirror {
	const char *name;
	const char *source; /* the mirrors file, or the tool that it was adopted from */
	VEC(struct url) urls;
	struct strings hosts; /* where links and redirects may also lead */
	bool follows_links;   /* adopted: the index's own links are trusted too */
	const char *keyring;  /* or NULL */
	bool check_valid_until;
	uint64_t max_size;
	const char *token_env, *username, *password_env;
	struct http_route route;
};

struct mirrors;

/* Looks up a variable of the environment, which only the command line may read directly. */
typedef char *variable_lookup(const char *name);

/* With a NULL @path, each mirror is adopted when first asked for. @arena must serve nothing else.
 */
MUST_CHECK bool mirrors_open(struct arena *arena, const char *path, variable_lookup *variable,
			     struct reporter *reporter, struct mirrors **out, struct error *err);

bool mirrors_are_adopted(const struct mirrors *mirrors);

/* Thread-safe. A mirror that is not approved is FAULT_INPUT, with the line that approves it. */
MUST_CHECK bool mirrors_find(struct mirrors *mirrors, const char *name, const struct mirror **out,
			     struct error *err);

/* The value of the Authorization header for the mirror's own servers, or NULL. */
MUST_CHECK bool mirrors_authorization(struct arena *arena, const struct mirrors *mirrors,
				      const struct mirror *mirror, const char **out,
				      struct error *err);
