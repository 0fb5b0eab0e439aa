/*
 * Writing a tree as layers.
 *
 * A layer's tar holds its folders, then the files of each origin in turn. Each origin's part is
 * compressed and cached by itself, so updating one package compresses only that package again.
 */
#pragma once

#include "base/io/compress.h"
#include "base/store/store.h"
#include "oci/tree/tree.h"

/* For cache keys. The number must change whenever a layer's bytes would. */
#define LAYERS_VERSION "1"

struct layer {
	const char *name;
	struct entries entries; /* from tree_list(), in its order; parent folders are implied */

	/* Filled by layers_write(). */
	struct blob blob;
	struct digest diff_id;
	struct digest key; /* of its record */
	bool was_cached;
};

struct layers {
	VEC_OF(struct layer);
};

struct layer_options {
	const struct store *store;
	enum codec codec;
	unsigned jobs;
	bool ignore_cache;
};

/* Puts every layer in the store. @tree supplies the parent folders. */
MUST_CHECK bool layers_write(const struct layer_options *options, const struct tree *tree,
			     struct layers *layers, struct error *err);

/* Fills in a layer of which only the key is set. False unless the store itself has it. */
bool layer_load(const struct store *store, struct layer *layer);

/* Compresses @entries, from tree_list(), ahead of layers_write(), on the calling thread. */
MUST_CHECK bool layers_prepare(const struct layer_options *options, const struct entries *entries,
			       struct error *err);
