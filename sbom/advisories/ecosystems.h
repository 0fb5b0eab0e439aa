/* What OSV calls each distribution and release. A language's name is in its package type. */
#pragma once

#include "sbom/packages/type.h"

/*
 * The ecosystem whose advisories apply to packages of @type on @os: "PyPI", "Alpine:v3.20". NULL
 * if OSV has none for that type or distribution, or if the release is needed and not known.
 */
const char *osv_ecosystem_of(struct arena *arena, const struct linux_distribution *os,
			     const char *type);
/* The same without the release, which need not be known: "Alpine". */
const char *osv_name_of(const char *os_name, const char *type);
/*
 * A record's ecosystem as osv_ecosystem_of() spells it, since several apply to one release:
 * "Ubuntu:Pro:22.04:LTS" gives "Ubuntu:22.04". One that is for another product stays as it is.
 */
const char *osv_ecosystem_fold(struct arena *arena, const char *ecosystem);
/* The purl type of an ecosystem, with or without a release. NULL if there is none. */
const char *osv_type_of(const char *ecosystem);

/* Whether OSV keeps this purl type's records by distribution. */
bool osv_needs_distribution(const char *type);
/* Whether @word, in any case, is an ecosystem of that type, without a release: "debian", "Go". */
bool osv_names_type(const char *word, const char *type);
/* Whether its records may name a package itself, and not only its source. */
bool osv_names_binaries(const char *ecosystem);
