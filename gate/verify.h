/* The gate: checks an image and its evidence against a policy. It fails closed. */
#pragma once

#include "gate/verification.h"

/*
 * Checks the root of @image and each of its manifests; narrow that list to judge only some
 * platforms. Tampering ends in a failed check. This fails only if there can be no verdict, as
 * when the registry is down.
 */
MUST_CHECK bool verify_image(struct arena *arena, const struct verify_options *options,
			     const struct image *image, struct verdict *out, struct error *err);

/*
 * Keeps each manifest that a runtime on @platform could pick, by its config or by the index's word
 * for it: variants share a platform. If there is none, it keeps them all.
 */
void verify_narrow(struct arena *arena, struct image *image, const char *platform);

/* verify_image() for a caller that goes on to use the evidence. */
MUST_CHECK bool verification_run(struct verification *verification, struct error *err);

/*
 * Judges the image of a finished @verification again, with the records that @other holds about
 * it added to its own. Fails if @other cannot be asked.
 */
MUST_CHECK bool verification_consult(const struct verification *verification,
				     struct repository *other, struct verdict *out,
				     struct error *err);

/* Adds a check that the file or block device at @path is a disk that the builder exported. */
MUST_CHECK bool verification_check_disk(const struct verification *verification, const char *path,
					struct error *err);
