/* Building a verified image again from the recipe and lock that are attached to it. */
#pragma once

#include "builder/build/build.h"
#include "builder/dockerfile/options.h"
#include "gate/verify.h"

struct rebuild {
	const struct verification
		*verification; /* whose verdict accepted the image; it gets the result */
	const char *source;    /* the folder that the recipe's local paths start from */
	const char *context;   /* that they must stay beneath, or NULL */

	struct secrets secrets;	       /* for a Dockerfile's steps */
	struct strings build_contexts; /* "name=folder", which the provenance does not say */

	/* Filled by rebuild_prepare(). */
	struct build_claims claims;
	const struct plan *plan;
	struct lock lock;
	struct str lock_text;
	struct family family;
};

/* Reads the recipes and locks that the accepted provenance names. It runs nothing. */
MUST_CHECK bool rebuild_prepare(struct rebuild *rebuild, struct error *err);

void rebuild_release(struct rebuild *rebuild);

/* Builds without the operation cache, and adds a check for each platform. */
MUST_CHECK bool rebuild_run(struct rebuild *rebuild, const struct build_context *ctx,
			    struct error *err);
