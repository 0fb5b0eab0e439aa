/* Package URLs (ECMA-427), in canonical form. */
#pragma once

#include "base/vec.h"

struct purl {
	const char *type;
	const char *namespace; /* or NULL; may hold slashes */
	const char *name;
	const char *version;	   /* or NULL */
	struct strings qualifiers; /* "key=value"; an empty value is left out */
	const char *subpath;	   /* or NULL */
};

const char *purl_format(struct arena *arena, const struct purl *purl);
