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

/* Applies its type's rules of spelling, so that purl_format() gives the canonical form. */
void purl_normalize(struct arena *arena, struct purl *purl);

/* Decodes and normalises @text. Fails with FAULT_INPUT. Read the qualifiers with pairs_get(). */
MUST_CHECK bool purl_parse(struct arena *arena, const char *text, struct purl *out,
			   struct error *err);

/* What the package's own ecosystem calls it: "libc6", "@babel/core", "golang.org/x/net". */
const char *purl_package_name(struct arena *arena, const struct purl *purl);
