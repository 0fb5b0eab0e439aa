/* Kubernetes admission: which digests a cluster may run, and the objects that tell it so. */
#pragma once

#include "gate/verify.h"

/* An image that one of the channels has held. */
struct candidate {
	struct digest digest;
	const char *refusal; /* NULL if it is admitted */
	struct strings warnings;
};

struct admission {
	const char *name;	   /* of all three objects; NULL takes it from the first channel */
	struct strings namespaces; /* where it applies; none means all but kube-system */
	const struct store *store; /* keeps evidence from one run to the next; may be NULL */
	VEC(struct candidate) candidates;
};

/*
 * Fills in @admission by judging, now, every image that @channels have held. One that any of
 * them refuses is refused. Fails with FAULT_REJECTED if a channel's history cannot be trusted.
 */
MUST_CHECK bool admission_decide(struct arena *arena, const struct verify_options *options,
				 const struct strings *channels, struct admission *admission,
				 struct error *err);

/* An array: a ConfigMap that lists the digests, the ValidatingAdmissionPolicy and its binding. */
cJSON *admission_objects(const struct admission *admission);
