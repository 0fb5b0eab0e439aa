/* What the gate's checks work on. gate/verify.h runs them. */
#pragma once

#include "gate/attestations.h"
#include "mirrors/registry/registry.h"
#include "oci/image/image.h"

struct verify_options {
	const struct policy *policy;
	int64_t now; /* seconds since 1970 */
	unsigned jobs;
	const struct registry_settings *registries; /* to reach the policy's channel */
	bool ignore_channel;		   /* for an image that is on its way into that channel */
	const struct channel *destination; /* the channel that it is being promoted to, or NULL */
};

/* One image being verified. */
struct verification {
	struct arena *arena;
	const struct verify_options *options;
	const struct image *image;
	struct verdict *verdict; /* checks are added to it */

	/* Filled by verification_run(), unless the evidence is too damaged to read. */
	const struct attestation_set *root;
	const struct attestation_set *children; /* one per manifest; without an index, the root's */
	const struct record *provenance;	/* the one that met the policy, or NULL */
};

/* Where checks of that name go that concern the whole image. */
static inline struct check_results verification_results(const struct verification *verification,
							const char *name)
{
	return (struct check_results){ .arena = verification->arena,
				       .verdict = verification->verdict,
				       .name = name };
}
