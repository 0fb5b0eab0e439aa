/* The IMAGE operand: a build's output folder, an OCI layout, or a registry reference. */
#pragma once

#include "cli/app.h"
#include "mirrors/registry/registry.h"
#include "oci/image/image.h"
#include "oci/image/transfer.h"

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

/*
 * Copies @image and its evidence to the registry reference @destination, and reports the totals.
 * Without a tag or digest there, the image keeps the tag that it has.
 */
struct pushed {
	const char *repository, *tag; /* the tag is NULL after a push by digest */
	struct transfer_totals totals;
};

MUST_CHECK bool image_operand_push(struct app *app, const struct image *image,
				   const char *destination, struct pushed *out, struct error *err);

/* "3 blobs copied (1.2 MiB), 5 already there, 4 records of evidence", and the same as JSON. */
const char *transfer_totals_text(struct arena *arena, const struct transfer_totals *totals);
cJSON *transfer_totals_json(const struct transfer_totals *totals);
