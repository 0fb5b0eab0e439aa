/* Applying a layer to the tree of the layers beneath it (image-spec 1.1, layer.md). */
#pragma once

#include "oci/tree/tree.h"

#define WHITEOUT_PREFIX ".wh."

/* @entries come from unpack(). @number tells this layer from the others of @tree. */
MUST_CHECK bool layer_apply(struct tree *tree, const struct entries *entries, size_t number,
			    const struct origin *origin, struct error *err);
