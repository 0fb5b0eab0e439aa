/* What this run of the program has to build with. None of it may change an image. */
#pragma once

#include "base/pool.h"
#include "base/report.h"
#include "base/store/store.h"
#include "builder/lock/lock.h"
#include "sandbox/isolation.h"

struct build_context;
struct failed_step;
struct image_state;
struct manifest;
struct plan;
struct recording_session;

/* Pinned files, by their digests: all that an operation can reach of the outside. */
struct artifacts {
	/* Puts the file in the store, unless it is there already. Thread-safe. */
	bool (*get)(const struct artifacts *self, const struct pin *pin, struct error *err);
	/* Fails if get() is bound to, as far as that can be told without a download. */
	bool (*check)(const struct artifacts *self, const struct pin *pin, struct error *err);
	bool are_from_adopted_mirrors;
};

/* The `reason` of the error when a parent's image is not the one that its child's lock pins. */
#define REASON_PARENT_DIFFERS "parent_differs"

/* One platform's image of another recipe, on which a stage is built. */
struct parent_image {
	const struct image_state *state;
	const struct manifest *manifest;
};

struct parent_images {
	/* Builds it from its own lock, unless that is done already. */
	bool (*get)(struct parent_images *self, const struct build_context *ctx,
		    const struct plan *parent, const struct platform *platform,
		    struct parent_image *out, struct error *err);
};

/* Is shown a step that ends the build. builder/inputs/step/examine.h has what it can do. */
struct step_examiner {
	void (*examine)(struct step_examiner *self, const struct failed_step *step,
			const struct error *failure);
};

struct build_context {
	const struct store *store;
	const struct artifacts *artifacts;
	struct parent_images *parents;
	struct recording_session *recording; /* only while steps are being locked */
	struct step_examiner *examiner;	     /* or NULL */
	struct reporter *reporter;
	unsigned jobs;
	bool is_varied; /* sandboxes are made to differ as hosts do, to see whether that shows */
	enum isolation isolation;
	bool ignore_cache; /* redo every operation and layer; downloads are still reused */
};

MUST_CHECK static inline bool artifact_get(const struct build_context *ctx, const struct pin *pin,
					   struct error *err)
{
	return ctx->artifacts->get(ctx->artifacts, pin, err);
}
