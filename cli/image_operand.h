/* The IMAGE operand: a build's output folder, an OCI layout, or a registry reference. */
#pragma once

#include "cli/app.h"
#include "oci/image.h"

/* Opens the place that @operand names, and reads the image's manifests and configs. */
MUST_CHECK bool image_operand_read(struct app *app, const char *operand, struct image *out,
				   struct error *err);

/* Picks the manifest for --platform, which may be NULL. See image_select(). */
MUST_CHECK bool image_operand_select(const struct image *image, const char *platform_flag,
				     const struct manifest **out, struct error *err);
