/*
 * OCI image layouts: repositories in a folder (image-spec 1.1, image-layout.md).
 *
 * A build may replace the folder at any time, and takes its exclusive lock to do so. Changes to the
 * index take that lock too, so a record is either carried over or written into the new folder.
 */
#pragma once

#include "base/io/staging.h"
#include "oci/image/repository.h"

bool layout_exists(const char *path);
struct repository *layout_open(struct arena *arena, const char *path);
/* The same for a caller that holds the folder's lock, or is the only one to know the folder. */
struct repository *layout_open_exclusive(struct arena *arena, const char *path);
/* Makes an empty layout at @path, a temporary name that the caller renames once it is whole. */
MUST_CHECK bool layout_create(struct arena *arena, const char *path, struct repository **out,
			      struct error *err);

/* Keeps a layout as it is over several reads. Holds nothing for another kind of repository. */
struct folder_lock layout_hold(const struct repository *repository);

/* Every entry of the index. */
MUST_CHECK bool layout_list(struct arena *arena, const struct repository *layout,
			    struct descriptors *out, struct error *err);
