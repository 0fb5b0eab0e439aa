/* One platform's image while it is being put together, and the operation cache that speeds that up.
 */
#pragma once

#include "base/pool.h"
#include "builder/lock/lock.h"
#include "builder/recipe/recipe.h"
#include "mirrors/fetch.h"
#include "oci/layers/layer.h"
#include "provenance/slsa.h"
#include "sandbox/sandbox.h"
#include "sbom/inventory.h"

/* What this run of the program has to work with. None of it may change an image. */
struct build_context {
	const struct store *store;
	const struct fetcher *fetcher;
	struct reporter *reporter;
	unsigned jobs;
	enum isolation isolation;
	bool ignore_cache; /* redo every stage and layer; downloads are still reused */
};

/* How the layer split should treat one Debian package. */
struct layer_hint {
	const struct origin *origin;
	const char *source; /* NULL in the Essential set */
	uint64_t size;
};

struct image_state {
	struct arena *arena;
	const struct build_context *ctx;
	const struct recipe *recipe;
	const struct lock *lock;
	const struct platform *platform;
	struct sandbox_settings sandbox;
	struct sandbox_scratch spare_scratch;
	struct layer_options layer_options;

	struct tree *tree;
	struct image_config config;
	struct inventory inventory;
	VEC(struct layer_hint) layer_hints;
	struct materials local_files; /* pins are recorded without asking */
	struct strings local_paths;   /* of those files, on the host */
	struct strings cached_stages;
};

void image_state_init(struct image_state *state, struct arena *arena,
		      const struct build_context *ctx, const struct recipe *recipe,
		      const struct lock *lock, const struct platform *platform);

/* Applies every section of the recipe. */
MUST_CHECK bool image_state_run(struct image_state *state, struct error *err);

/* This platform's pins of one ecosystem. */
struct pins image_state_pins(const struct image_state *state, const char *ecosystem);

/* Records a local file, by its real path, as an input of the build. */
void image_state_add_local_file(struct image_state *state, const char *path,
				const struct digest *digest);

/*
 * Starts a cache key with what all sandboxed work depends on: platform, isolation, epoch and
 * limits. @name ends in a number, which must change whenever the stage's output would.
 */
void stage_key_begin(struct hasher *key, const struct image_state *state, const char *name);
/* The cached tree, or NULL. A hit is noted for the provenance under @label. */
struct tree *stage_load(struct image_state *state, const char *label, const struct digest *key);
MUST_CHECK bool stage_save(const struct image_state *state, const struct digest *key,
			   const struct tree *tree, struct error *err);
