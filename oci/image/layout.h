/* OCI image layouts: repositories in a folder (image-spec 1.1, image-layout.md). */
#pragma once

#include "oci/image/repository.h"

bool layout_exists(const char *path);
struct repository *layout_open(struct arena *arena, const char *path);
/* Makes an empty layout at @path, a temporary name that the caller renames once it is whole. */
MUST_CHECK bool layout_create(struct arena *arena, const char *path, struct repository **out,
			      struct error *err);
