/* A build's output folder: the image, its evidence, the SBOMs and the provenance. */
#pragma once

#include "builder/build/build.h"
#include "provenance/signing/key.h"

enum output_layers {
	OUTPUT_ALL_LAYERS,
	OUTPUT_LAYERS_AT_HAND, /* not the deferred ones: such a folder serves only to push from */
};

/* Replaces the folder @path in one step. @key signs the evidence, unless it is NULL. */
MUST_CHECK bool output_write(const struct build_context *ctx, const struct build *build,
			     const struct key *key, const char *path, enum output_layers layers,
			     struct error *err);
