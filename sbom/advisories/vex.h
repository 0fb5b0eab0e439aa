/* OpenVEX 0.2 documents, in which someone states that a finding does not apply, and why. */
#pragma once

#include "sbom/advisories/scan_result.h"
#include "sbom/inventory.h"

struct vex_product {
	const char *id;		      /* a purl, or anything that ends in an image's digest */
	struct strings subcomponents; /* purls; none means all */
};

struct vex_statement {
	struct strings names; /* of the vulnerability */
	VEC(struct vex_product) products;
	const char *reason; /* NULL unless it suppresses */
	int64_t time;
};

struct vex {
	VEC_OF(struct vex_statement);
};

/* Appends a file's statements. Fails with FAULT_INPUT on one that suppresses without a reason. */
MUST_CHECK bool vex_load(struct arena *arena, const char *path, struct vex *vex, struct error *err);

/*
 * Moves each finding whose latest statement is "not_affected" or "fixed" to the suppressed ones.
 * @index is the digest of the index that lists the image, or NULL.
 */
void vex_apply(struct arena *arena, const struct vex *vex, const struct inventory *inventory,
	       const struct digest *index, struct scan_result *result);
