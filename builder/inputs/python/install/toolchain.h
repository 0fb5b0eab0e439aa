/*
 * The least of an image that can compile Python: the interpreter, the libraries that it links to
 * and the codecs. It is quick to materialize, and no other package's change alters its digest.
 */
#pragma once

#include "builder/inputs/python/target.h"

struct toolchain {
	struct tree *tree;
	const char *python;
	struct strings env;
};

MUST_CHECK bool toolchain_extract(struct arena *arena, const struct store *store,
				  const struct tree *image, const struct python_target *target,
				  struct toolchain *out, struct error *err);
