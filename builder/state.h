/* One stage's image, for one platform, while it is being put together. */
#pragma once

#include "builder/cache.h"
#include "builder/format.h"
#include "builder/operation.h"
#include "oci/image/image.h"
#include "oci/layers/layer.h"
#include "sandbox/sandbox.h"
#include "sbom/inventory.h"

/* How the layer split should treat one package. */
struct layer_hint {
	const struct origin *origin;
	const char *
		source; /* packages that change together share it; NULL in Debian's Essential set */
	uint64_t size;
};

/* The finished image that a stage stands on, whose layers may stay its own. Zeroed if none. */
struct base_image {
	const struct manifest *manifest;
	const struct tree *tree;     /* what those layers hold */
	const struct origin *origin; /* of its component in the inventory */
	struct pins pins;	     /* of its blobs, if they come from a mirror */
	bool is_flattened;	     /* by request */
	const char *removed; /* a pattern of `remove` that names some of its files, or NULL */
};

struct local_file {
	const char *path; /* real, on the host */
	struct digest digest;
};

struct image_state {
	struct arena *arena;
	const struct build_context *ctx;
	const struct plan *plan;
	const struct stage *stage;
	const struct platform *platform;
	const struct lock *lock; /* only this stage's pins */
	const struct format_rules *format;
	const struct image_state *stages; /* by index; those that this one needs are finished */
	struct cache *cache;
	struct sandbox_settings sandbox;
	struct layer_options layer_options;

	/* The image so far, which a stage that starts from this one inherits. */
	struct tree *tree;
	struct image_config config;
	struct inventory inventory;
	struct gaps unread_databases; /* of the distribution; deleting one removes no package */
	struct base_image base;
	VEC(struct layer_hint) layer_hints;
	struct strings allowed_secrets; /* patterns */
	struct strings step_names;	/* in origins, which must tell one step from another */

	struct strings recorded_ids; /* of this stage's steps so far */
	void *front_end; /* what its own operations leave to each other, such as variables */
	VEC(struct local_file) local_files; /* pins are recorded without asking */
};

/* Starts the image as a copy of @other's. */
void image_state_inherit(struct image_state *state, const struct image_state *other);

/* Adds a copy of a component of another stage's. */
void image_state_add_component(struct image_state *state, const struct component *component);

/* This platform's pins of one ecosystem. */
struct pins image_state_pins(const struct image_state *state, const char *ecosystem);
/* Fails with FAULT_INPUT: the lock has no pin that answers the plan. */
bool plan_fail_unpinned(const struct plan *plan, const char *name, struct error *err);

/* What the pins in @lock promise, for @platform or, if that is NULL, for any. */
struct promises stage_promises(struct arena *arena, const struct stage *stage,
			       const struct lock *lock, const struct platform *platform);
MUST_CHECK bool image_state_provides(const struct image_state *state, struct provided *out,
				     struct error *err);

/* For a program on the stage's PATH, or on @path if that is not NULL. */
struct program_search image_state_search(const struct image_state *state, const char *path,
					 const struct promises *promises);

/* Records a local file, by its real path, as an input of the build. */
void image_state_add_local_file(struct image_state *state, const char *path,
				const struct digest *digest);
/* Drops the components of one type that an operation has left without a file. */
void image_state_drop_replaced(struct image_state *state, const char *type);

/*
 * Starts a cache key with what all sandboxed work depends on: platform, isolation, epoch and
 * limits. @name ends in a number, which must change whenever the operation's output would.
 */
void image_state_begin_key(struct hasher *key, const struct image_state *state, const char *name);

/* Edits or replaces the tree of @draft, and nothing else. Its arena is freed afterwards. */
typedef bool tree_editor(void *context, struct image_state *draft, struct error *err);

/* Changes the tree as @edit would, through the cache. @key holds all else that it depends on. */
MUST_CHECK bool image_state_edit_cached(struct image_state *state, const char *label,
					struct hasher *key, tree_editor *edit, void *context,
					struct error *err);
