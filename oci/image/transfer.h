/* Copying an image, with all the evidence about it, from one repository to another. */
#pragma once

#include "base/memory/map.h"
#include "base/report.h"
#include "oci/image/repository.h"

struct transfer {
	struct repository *from, *to;
	const struct store *store; /* every byte passes through it, and is checked on the way in */
	struct reporter *reporter;
	bool without_evidence;
	/* Another repository that holds a blob, for the destination to link it from; or NULL. */
	const struct repository *(*find_origin)(const struct store *store,
						const struct digest *blob);
	const struct map *known_origins; /* further such repositories, by digest; or NULL */
};

struct transfer_totals {
	size_t copied, present; /* blobs */
	uint64_t copied_size;
	size_t records; /* of evidence */
};

/*
 * Copies the manifest or index @root, what it names, and whatever refers to any of those.
 * Blobs go first and in parallel, then manifests, then evidence. @tag, unless it is NULL, moves
 * last, so a copy that was interrupted shows nothing under it and can simply be repeated.
 */
MUST_CHECK bool transfer_image(const struct transfer *transfer, const struct descriptor *root,
			       const char *tag, struct transfer_totals *out, struct error *err);

/*
 * The same into a new folder like a build's: image/ holds the image alone, and evidence/ the image
 * with its referrers. The transfer's `to` is not used.
 */
MUST_CHECK bool transfer_to_folder(const struct transfer *transfer, const struct descriptor *root,
				   const char *tag, const char *folder, struct transfer_totals *out,
				   struct error *err);
