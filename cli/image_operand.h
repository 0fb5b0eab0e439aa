/* The IMAGE operand: a build's output folder, an OCI layout, or a registry reference. */
#pragma once

#include "cli/app.h"
#include "mirrors/registry/registry.h"
#include "oci/image/image.h"

/* True if @operand would be looked for in a registry rather than on disk. */
bool image_operand_is_remote(struct app *app, const char *operand);

/* Opens the place that @operand names, and reads the image's manifests and configs. */
MUST_CHECK bool image_operand_read(struct app *app, const char *operand, struct image *out,
				   struct error *err);

/* Picks the manifest for --platform, which may be NULL. See image_select(). */
MUST_CHECK bool image_operand_select(const struct image *image, const char *platform_flag,
				     const struct manifest **out, struct error *err);

/* Opens the repository of @operand, which can only be a registry reference. */
MUST_CHECK bool image_operand_open_registry(struct app *app, const char *operand,
					    struct reference *reference, struct repository **out,
					    struct error *err);
/* Opens it, and reads the image there. */
MUST_CHECK bool image_operand_read_remote(struct app *app, const char *operand,
					  struct reference *reference, struct image *out,
					  struct error *err);
