/* Pushing an image, for `push` and `build --push`, and telling what a transfer copied. */
#pragma once

#include "cli/app.h"
#include "oci/image/image.h"
#include "oci/image/transfer.h"

struct pushed {
	const char *repository, *tag; /* the tag is NULL after a push by digest */
	struct transfer_totals totals;
};

/*
 * Copies @image and its evidence to the registry reference @destination, and reports the totals.
 * Without a tag or digest there, the image keeps the tag that it has.
 */
MUST_CHECK bool push_image(struct app *app, const struct image *image, const char *destination,
			   struct pushed *out, struct error *err);

/* "3 blobs copied (1.2 MiB), 5 already there, 4 attestations", and the same as JSON. */
const char *transfer_totals_text(struct arena *arena, const struct transfer_totals *totals);
cJSON *transfer_totals_json(const struct transfer_totals *totals);
