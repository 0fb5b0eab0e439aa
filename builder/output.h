/* A build's output folder: the image, its evidence, the SBOMs and the provenance. */
#pragma once

#include "builder/build.h"

/* Replaces the folder @path in one step. */
MUST_CHECK bool output_write(const struct workshop *workshop, const struct build *build,
			     const char *path, struct error *err);
