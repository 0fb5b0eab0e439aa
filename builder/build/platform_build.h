/* Building one platform's image, from a plan and its lock to a manifest in the store. */
#pragma once

#include "builder/execute.h"
#include "provenance/slsa.h"

struct built_platform {
	struct execution execution;
	struct image_state *state; /* of the last stage; its inventory is settled */
	struct entries entries;
	struct digest entries_digest;
	struct reused_entries reused; /* by the command up to its end, for it or before */
};

/* Adds the manifest to @image. */
MUST_CHECK bool build_platform(struct arena *arena, const struct build_context *ctx,
			       const struct plan *plan, const struct lock *lock,
			       const struct platform *platform, struct image *image,
			       struct built_platform *out, struct error *err);
