/* OpenVEX 0.2 documents, in which someone states that a finding does not apply, and why. */
#pragma once

#include "sbom/advisories/scan_result.h"
#include "sbom/inventory.h"

struct vex_product {
	const char *id;		      /* a purl, or anything that ends in an image's digest */
	const char *sha256;	      /* that it must have, or NULL */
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

/* What was scanned. */
struct vex_subject {
	const struct inventory *inventory;
	const struct digest *index; /* that lists the image, or NULL */
	const char *repository;	    /* "HOST/PATH" that the image was read from, or NULL */
};

/*
 * Moves each finding whose latest statement is "not_affected" or "fixed" to the suppressed ones.
 * So too an undecided advisory.
 */
void vex_apply(struct arena *arena, const struct vex *vex, const struct vex_subject *subject,
	       struct scan_result *result);
