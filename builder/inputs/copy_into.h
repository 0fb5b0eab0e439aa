/* Placing an archive's entries beneath a folder of the image. */
#pragma once

#include "builder/state.h"
#include "oci/tree/accounts.h"

#define COPY_KEEP_MODE (-1)

struct copy_target {
	const char *folder;
	const struct origin *origin;
	struct identity owner;
	int file_mode; /* for every regular file, or COPY_KEEP_MODE */
};

/* @path without its first @count components, still with a leading slash; NULL if none is left. */
const char *path_strip_components(const char *path, uint64_t count);

/*
 * Adds @entry, from unpack(), at @path beneath the folder. Only its type, content and permissions
 * carry over, and those as an ordinary user would unpack them: no setuid bit, and no writing for
 * others but in a sticky folder. A folder that is already there keeps its own mode and owner.
 */
MUST_CHECK bool copy_into(struct image_state *state, const struct copy_target *target,
			  const char *path, const struct tree_entry *entry, struct error *err);
/* The same for the folder itself. */
MUST_CHECK bool copy_target_create(struct image_state *state, const struct copy_target *target,
				   struct error *err);

/* @owner is "USER" or "USER:GROUP". NULL leaves it root. */
MUST_CHECK bool copy_target_set_owner(const struct image_state *state, struct copy_target *target,
				      const char *owner, struct error *err);
