/* What an image is made of, in the one shape that every SBOM format is written from. */
#pragma once

#include "base/digest.h"
#include "base/vec.h"

/* Strings are NULL where the package does not say. */
struct component {
	const char *ecosystem; /* the purl type: "deb", "pypi", "npm" or "generic" */
	const char *name, *version;
	const char *purl;			  /* unique within an inventory */
	const char *source_name, *source_version; /* Debian's source package */
	const char *supplier;			  /* "Name" or "Name <address>" */
	const char *homepage, *summary;
	const char *license;	   /* a valid SPDX expression */
	struct blob artifact;	   /* the pinned file; unset if there is none of its own */
	const char *origin;	   /* of its entries in the tree */
	struct strings depends_on; /* purls */
	bool requested;		   /* the recipe names it */
};

struct inventory {
	const char *name, *version;
	const char *architecture;
	struct digest digest; /* of the image's manifest */
	int64_t created;
	const char *os_name, *os_version; /* ID and VERSION_ID of os-release, or NULL */
	VEC(struct component) components;
};

/* Sorts by purl, merges components that share one, and drops edges that lead nowhere. */
void inventory_settle(struct arena *arena, struct inventory *inventory);
/* Only after inventory_settle(). NULL if there is none. */
struct component *inventory_find(const struct inventory *inventory, const char *purl);

/* The purl of the image itself. */
const char *inventory_purl(struct arena *arena, const struct inventory *inventory);

struct contact {
	const char *name, *address; /* the address may be NULL */
};

struct contact component_supplier(struct arena *arena, const struct component *component);
