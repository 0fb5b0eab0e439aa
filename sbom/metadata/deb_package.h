/* A Debian package's metadata, whether from an index, the lock or dpkg's database. */
#pragma once

#include "base/digest.h"
#include "base/memory/map.h"
#include "sbom/metadata/deb_relation.h"

#define DEB_ECOSYSTEM "deb"

struct deb_package {
	const char *name, *version, *architecture;
	const char *source, *source_version;
	const char *depends, *pre_depends, *provides, *conflicts, *breaks; /* or NULL */
	const char *recommends; /* only from an index, and only if the recipe wants them */
	bool essential;
	int priority; /* higher is more important */

	/* Where its file is. Unset if it is installed. */
	const char *mirror, *suite, *path;
	struct blob file;
	const char *sha512; /* in hex, where its index has no SHA-256; see apt_index_complete() */

	bool is_installed; /* in the base image */
	bool is_pinned;
	bool is_last_resort; /* its suite says NotAutomatic, as backports do */
	bool is_security;
};

struct deb_packages {
	VEC_OF(const struct deb_package *);
};

/* Sets the fields that a stanza can hold. Fails with FAULT_INPUT on a bad name or version. */
MUST_CHECK bool deb_package_parse(struct arena *arena, struct str stanza, struct deb_package *out,
				  struct error *err);
/* Gives the source its defaults, and fails as deb_package_parse() would. */
MUST_CHECK bool deb_package_complete(struct deb_package *package, struct error *err);
bool deb_is_package_name(const char *name);

/* The relationship fields, by their names in a stanza and in a lock. */
struct deb_relation_field {
	const char *field, *attribute;
	size_t offset;
};
extern const struct deb_relation_field deb_relation_fields[5];
const char **deb_package_relations(const struct deb_package *package, size_t index);

/* Pre-Depends, then Depends. */
struct relations deb_package_needs(struct arena *arena, const struct deb_package *package);
void deb_packages_sort(struct deb_packages *packages); /* by name */

/* Packages, found by their own names and by those that they provide. A zeroed one is empty. */
struct catalog {
	struct deb_packages all;
	struct map by_name, by_provided; /* of struct deb_packages */
};

/* Borrows @package. */
void catalog_add(struct arena *arena, struct catalog *catalog, const struct deb_package *package);
struct deb_packages catalog_named(const struct catalog *catalog, const char *name);
/* The packages of that name in a fitting version, then those that provide it. */
struct deb_packages catalog_satisfying(struct arena *arena, const struct catalog *catalog,
				       const struct relation *relation);
/* What satisfies the first alternative that anything satisfies, or NULL. */
const struct deb_package *catalog_first_satisfying(struct arena *arena,
						   const struct catalog *catalog,
						   const struct alternatives *alternatives);
