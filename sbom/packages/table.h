/* The package types, and the questions that are answered from their table. */
#pragma once

#include "sbom/packages/type.h"

extern const struct package_type *const package_types[]; /* ends in NULL */

/* One with every default if there is no such row. */
const struct package_type *package_type_named(const char *name) NEVER_NULL;
/* By an ecosystem of OSV's, such as "PyPI". NULL if there is none. */
const struct package_type *package_type_of_osv(const char *ecosystem);
bool package_type_is_distributions(const struct package_type *type);

/* "TYPE/NAME", equal for two spellings of one package. */
const char *package_key(struct arena *arena, const char *type, const char *name);
version_order *ecosystem_order(const char *type);
/* False for NULL, a commit or a digest, of which none is newer than another. */
bool version_has_order(const char *type, const char *version);
/* NULL if it has no version. */
const char *component_upstream_version(struct arena *arena, const struct component *component);

/* Applies its type's rules of spelling, so that purl_format() gives the canonical form. */
void purl_normalize(struct arena *arena, struct purl *purl);
/* Decodes and normalises @text. Fails with FAULT_INPUT. Read the qualifiers with pairs_get(). */
MUST_CHECK bool purl_parse(struct arena *arena, const char *text, struct purl *out,
			   struct error *err);
/* The same, but zeroed if @text is NULL or no purl. */
struct purl purl_parts(struct arena *arena, const char *text);
/* What the package's own ecosystem calls it: "libc6", "@babel/core", "golang.org/x/net". */
const char *purl_package_name(struct arena *arena, const struct purl *purl);
/* The purl of a package that is known only by type, name and version. */
const char *plain_purl(struct arena *arena, const struct component *component);

/*
 * Whether @url_path, still percent-encoded, is that of a package's file. If so, sets the type,
 * name, version and purl. Leave out the mirror's own folders if they are known: a Maven group has
 * no other mark of where it begins.
 */
bool package_recognize(struct arena *arena, const char *url_path, struct component *out);
