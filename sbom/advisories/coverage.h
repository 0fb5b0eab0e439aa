/* What a scan could not examine, and why. The scanner and the gate judge that alike. */
#pragma once

#include "base/json/json.h"
#include "sbom/inventory.h"

enum gap_kind {
	GAP_NONE,

	/* Advisories may exist for these, so a scan needs a waiver to go on. */
	GAP_NO_PURL,
	GAP_NO_VERSION,
	GAP_NO_RELEASE,
	GAP_UNSUPPORTED,
	GAP_NO_RECORDS,

	GAP_DOWNLOAD, /* or a git tree */
	GAP_IMAGE,    /* a base, of which no package is listed */
	GAP_NO_ADVISORIES,
	GAP_UNRELEASED,
	GAP_UNIDENTIFIED, /* what the SBOM's maker saw, and could not list */
	GAP_UNDECIDED,
	GAP_OTHER_SBOM,
	GAP_KINDS
};

struct coverage_gap {
	enum gap_kind kind;
	const char *subject;		   /* a purl, or else a description */
	const struct component *component; /* or NULL */
	const char *waiver;		   /* that accepts it, or NULL */
	const char *type; /* for GAP_UNIDENTIFIED, of the packages that are not listed; or NULL */
};

struct coverage_gaps {
	VEC_OF(struct coverage_gap);
};

/* Why no database could be asked about @component, or GAP_NONE. */
enum gap_kind component_gap(const struct inventory *inventory, const struct component *component);
/*
 * Of @waivers, the one for @component, or NULL: its purl type, its ecosystem as OSV names it, or
 * "TYPE:NAME". All that stand for an ecosystem give the purl type.
 */
const char *waiver_for(struct arena *arena, const struct strings *waivers,
		       const struct inventory *inventory, const struct component *component);
bool gap_needs_waiver(const struct coverage_gap *gap);
/* Whether it may stand for packages of that purl type which are not listed at all. */
bool gap_may_hide(const struct coverage_gap *gap, const char *type);

/* What @inventory itself leaves out, whatever is then asked of its packages. */
void gaps_of_inventory(struct arena *arena, const struct inventory *inventory,
		       struct coverage_gaps *out);
/* Those, and a gap for each package that a scan could not match or lists as @unscanned. */
struct coverage_gaps gaps_of_scan(struct arena *arena, const struct inventory *inventory,
				  const struct strings *unscanned, const struct strings *waivers);

/* True if @image is the base, and is examined through its packages. */
bool inventory_lists_base(const struct inventory *inventory, const struct component *image);
/* False if it lists nothing but downloads, git trees and images. */
bool inventory_has_packages(const struct inventory *inventory);
/* True if imgbuild put all the image's files there, and knows that none is from a package. */
bool inventory_is_known_empty(const struct inventory *inventory);

/* "no exact version (waived)" */
const char *gap_reason(struct arena *arena, const struct coverage_gap *gap);
/* "urllib3 >=1.26", or the subject of a gap that is no package. */
const char *gap_title(struct arena *arena, const struct coverage_gap *gap);
/* A line for each reason, with a count and the first few titles. */
struct strings gaps_summary(struct arena *arena, const struct coverage_gaps *gaps);
cJSON *gaps_to_json(const struct coverage_gaps *gaps);
