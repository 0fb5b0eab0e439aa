/* The gate: checks an image and its evidence against a policy. It fails closed. */
#pragma once

#include "gate/attestations.h"
#include "mirrors/registry/registry.h"
#include "oci/image/image.h"

struct verify_options {
	const struct policy *policy;
	int64_t now; /* seconds since 1970 */
	unsigned jobs;
	const struct registry_settings *registries; /* to reach the policy's channel */
	bool ignore_channel; /* for an image that is on its way into that channel */
};

/*
 * Checks the root of @image and on each of its manifests; narrow that list to judge only some
 * platforms. Tampering ends in a failed check. This fails only if there can be no verdict, as
 * when the registry is down.
 */
MUST_CHECK bool verify_image(struct arena *arena, const struct verify_options *options,
			     const struct image *image, struct verdict *out, struct error *err);

/*
 * Keeps each manifest that a runtime on @platform could pick, by its config or by the index's word
 * for it: variants share a platform. If there is none, it keeps them all.
 */
void verify_narrow(struct arena *arena, struct image *image, const char *platform);

/* verify_image() in steps, for a caller that goes on to use the evidence. */
struct verification {
	struct arena *arena;
	const struct verify_options *options;
	const struct image *image;
	struct verdict *verdict; /* checks are added to it */

	/* Filled by verification_run(), unless the evidence is too damaged to read. */
	const struct attestation_set *root;
	const struct attestation_set
		*children;		 /* one for each manifest; the root's, without an index */
	const struct record *provenance; /* the one that met the policy, or NULL */
};

MUST_CHECK bool verification_run(struct verification *verification, struct error *err);

/* Adds a check that the file or block device at @path is a disk that the builder exported. */
MUST_CHECK bool verification_check_disk(const struct verification *verification, const char *path,
					struct error *err);
