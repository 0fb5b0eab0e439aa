/* What an image is made of, in the one shape that every SBOM format is written from. */
#pragma once

#include "base/digest.h"
#include "base/memory/map.h"
#include "base/memory/vec.h"
#include "oci/tree/tree.h"
#include "sbom/distribution.h"

/* Facts that neither format has a field for, as CycloneDX properties and SPDX comment lines. */
#define FACT_ORIGIN "imgbuild:origin"
#define FACT_SIZE "imgbuild:size"
#define FACT_FOUND_AT "imgbuild:found-at"
#define FACT_GAP "imgbuild:gap" /* of the image, once for each gap */

/* The type of a package for which an SBOM gives no usable purl, and so no ecosystem. */
#define UNKNOWN_ECOSYSTEM "unknown"

/* Strings are NULL where the package does not say. */
struct component {
	const char *ecosystem; /* its purl type; see sbom/packages/table.h */
	const char *name, *version;
	const char *purl;			  /* unique within an inventory */
	const char *source_name, *source_version; /* a distribution's source package */
	const char *supplier;			  /* "Name" or "Name <address>" */
	const char *homepage, *summary;
	const char *license;	     /* a valid SPDX expression */
	struct blob artifact;	     /* the pinned file; unset if there is none of its own */
	const struct origin *origin; /* of its entries in the tree */
	struct strings depends_on;   /* purls */
	bool requested;		     /* the recipe names it */
	uint64_t size;		     /* of its files in the image; zero if unknown */
	const char *other_hash;	     /* from another tool's SBOM: "sha512:HEX" or the like */
	const char *version_range;   /* what such an SBOM has in place of a version: ">=1.26" */
	const char *found_at;	     /* the file that tells of it, if no operation does */
};

/* A file that should tell of packages and could not be read, so that some may be missing. */
struct gap {
	const char *ecosystem; /* the purl type of those packages */
	const char *path;
	const char *reason; /* one line */
};

struct gaps {
	VEC_OF(struct gap);
};

struct inventory {
	const char *name, *version;
	const char *architecture;
	struct digest digest; /* of the image's manifest */
	int64_t created;
	struct linux_distribution os;
	VEC(struct component) components;
	struct gaps gaps;
	uint64_t size;	    /* of all the image's files; zero if unknown */
	const char *vendor; /* who supplies the image, or NULL */

	/* For a file-level SBOM, from inventory_list_files(); otherwise empty. */
	struct entries files;
	const char **file_sha1s;

	/* Only of one that was read, whose other strings may be NULL too. */
	const char *format; /* "SPDX 2.3", "CycloneDX 1.6", "lock" */
	const char *tool;   /* the program that wrote it, in lower case and without a version */
};

/* Sorts by purl, merges components that share one, and drops edges that lead nowhere. */
void inventory_settle(struct arena *arena, struct inventory *inventory);
/* Only after inventory_settle(). NULL if there is none. */
struct component *inventory_find(const struct inventory *inventory, const char *purl);

/* Sets the sizes from @entries, a tree_list(), by origin. */
void inventory_measure(struct inventory *inventory, const struct entries *entries);
/* Maps each origin to the one component that its files belong to, where there is just one. */
struct map inventory_owners(struct arena *arena, const struct inventory *inventory);
struct component *inventory_owner(const struct map *owners, const struct origin *origin);
/* Of all that advisories are matched by, so it is the same from either format. Settle it first. */
struct digest inventory_digest(const struct inventory *inventory);

/* The value of a FACT_GAP. Any text is read as some gap, so that none is lost. */
const char *gap_format(struct arena *arena, const struct gap *gap);
struct gap gap_parse(struct arena *arena, struct str text);

/* The purl of the image itself. */
const char *inventory_purl(struct arena *arena, const struct inventory *inventory);

struct contact {
	const char *name, *address; /* the address may be NULL */
};

/* To show: its version, or else its range, or else NULL. */
const char *component_stated_version(const struct component *component);
struct contact component_supplier(struct arena *arena, const struct component *component);
/* NULL unless it is a web address that both formats' validators take. */
const char *component_homepage(const struct component *component);
