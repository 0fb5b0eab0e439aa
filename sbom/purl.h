/* Package URLs (ECMA-427), in canonical form. */
#pragma once

#include "base/error.h"
#include "base/memory/vec.h"

struct purl {
	const char *type;
	const char *namespace; /* or NULL; may hold slashes */
	const char *name;
	const char *version;	   /* or NULL */
	struct strings qualifiers; /* "key=value"; an empty value is left out */
	const char *subpath;	   /* or NULL */
};

const char *purl_format(struct arena *arena, const struct purl *purl);

/* The syntax alone; purl_parse() also applies the type's rules. Fails with FAULT_INPUT. */
MUST_CHECK bool purl_decode(struct arena *arena, const char *text, struct purl *out,
			    struct error *err);
