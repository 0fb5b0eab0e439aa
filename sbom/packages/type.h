/*
 * All that imgbuild knows of one kind of package. Each type is a file in this folder and a row in
 * table.c. Every member but the name is optional.
 */
#pragma once

#include "sbom/packages/search/search.h"
#include "sbom/purl.h"

typedef int version_order(const char *a, const char *b);

struct artifact_name {
	struct str name, version;
};

enum purl_namespace {
	NAMESPACE_IS_PART_OF_NAME, /* "@babel/core", "golang.org/x/net" */
	NAMESPACE_IS_VENDOR,	   /* "debian" */
};

struct package_type {
	const char *name; /* in a purl */

	enum purl_namespace namespace;
	const char *usual_vendor;
	bool is_lower_case; /* in a purl, its name and namespace are */
	/* Any further rule for the name in a purl. */
	const char *(*purl_name)(struct arena *arena, const char *name);
	/* The one spelling of all the names that its installer takes for this one. */
	const char *(*normalize_name)(struct arena *arena, struct str name);

	version_order *compare_versions; /* by default Debian's, which suits most dotted numbers */
	bool versions_are_values;	 /* "1.0" and "1.00" are one version */
	/* The software's own version: "18.19.0" of "1:18.19.0+dfsg-6". */
	const char *(*upstream_version)(struct arena *arena, const char *version);

	bool has_no_advisories; /* nobody publishes any for such a thing */
	const char *osv_name;	/* its ecosystem in OSV, unless that is a distribution's */

	/* Whether @path, a URL's, decoded and with a leading slash, is that of a package's file. */
	bool (*recognize)(struct arena *arena, const char *path, struct artifact_name *out);
	/* Adds what is installed. A component without a purl gets the plain one. */
	bool (*find)(struct package_search *search, struct error *err);
};

/* A normalize_name for types whose names are alike in any case. */
static inline const char *name_in_lower_case(struct arena *arena, struct str name)
{
	return lowercase(arena, name);
}
