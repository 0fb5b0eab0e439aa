/* How each ecosystem, known by its purl type, spells names and orders versions. */
#pragma once

#include "base/text/str.h"

/* PEP 503: lower case, with one "-" for each run of "-", "_" and ".". */
const char *python_name(struct arena *arena, struct str name);

/* "TYPE/NAME", equal for two spellings of one package. */
const char *package_key(struct arena *arena, const char *ecosystem, const char *name);

typedef int version_order(const char *a, const char *b);

/* An ecosystem without an order of its own gets Debian's, which suits most dotted numbers. */
version_order *ecosystem_order(const char *ecosystem);

/* False for NULL, a commit or a digest, of which none is newer than another. */
bool version_has_order(const char *ecosystem, const char *version);
