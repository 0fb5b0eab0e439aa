/* Building an image again, from nothing but its inputs, and naming what came out differently. */
#pragma once

#include "base/memory/map.h"
#include "builder/build/build.h"

/* One platform of the image that a build should reproduce. */
struct original {
	const struct manifest *manifest;
	const struct tree *tree;
	const struct map *origins; /* from path to origin; NULL if the tree knows them itself */
	const struct store *store; /* with the files of both trees, to quote from; or NULL */
};

/* Each file that differs, with its origin and any quoted lines; and the settings. */
struct strings reproduce_differences(struct arena *arena, const struct original *original,
				     const struct manifest *manifest, const struct tree *tree);

/*
 * Repeats the finished build @first as another host would, and fails with FAULT_REJECTED,
 * listing the differences, unless the digest is the same. For a true test, neither may use the
 * operation cache.
 */
MUST_CHECK bool reproduce_check(const struct build_context *ctx, const struct build *first,
				struct error *err);
