/* What comes with a signature to vouch for it. No signature covers these, and none is checked yet.
 */
#pragma once

#include "provenance/sigstore/certificate.h"
#include "provenance/sigstore/protobuf.h"

#define MEDIA_BUNDLE_FAMILY "application/vnd.dev.sigstore.bundle"

struct inclusion_proof {
	uint64_t index, tree_size;
	struct str root_hash; /* empty if there is no proof */
	struct byte_strings hashes;
	struct str checkpoint;
};

struct log_entry {
	struct str log_id;
	uint64_t index, time;
	const char *kind, *version; /* NULL in cosign 2's, which only the body states */
	struct str body;
	struct str promise; /* Rekor 1's signature of the entry and its time, or empty */
	struct inclusion_proof proof;
};

struct verification_material {
	bool has_certificate; /* even an unreadable one */
	struct str certificate;
	struct certificate_claims claims;
	VEC(struct log_entry) entries;
	struct byte_strings timestamps; /* RFC 3161 */
	bool needs_proof;		/* since bundle 0.2, a log's promise is not enough */
	struct digest envelope;		/* of a cosign 2 layer, which stands for its signature */
	const char *problem;		/* why the rest is incomplete, or NULL */
};

/* A key needs none of it, so neither of these fails: they set the problem. */
struct verification_material material_of_bundle(struct arena *arena, const cJSON *bundle);
/* From the annotations of a layer under cosign 2's .sig or .att tag. */
struct verification_material material_of_annotations(struct arena *arena,
						     const struct strings *annotations,
						     const struct digest *layer);
