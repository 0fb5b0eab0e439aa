/* Placing an archive's entries beneath a folder of the image. */
#pragma once

#include "builder/state.h"
#include "oci/tree/accounts.h"

#define GRAFT_KEEP_MODE (-1)

struct graft {
	const char *folder;
	const char *origin;
	struct identity owner;
	int file_mode; /* for every regular file, or GRAFT_KEEP_MODE */
};

/* @path without its first @count components, still with a leading slash; NULL if none is left. */
const char *graft_strip(const char *path, uint64_t count);

/*
 * Adds @entry, from unpack(), at @path beneath the folder. Only its type, content and permissions
 * carry over, and those as an ordinary user would unpack them: no setuid bit, and no writing for
 * others but in a sticky folder. A folder that is already there keeps its own mode and owner.
 */
MUST_CHECK bool graft_add(struct assembly *assembly, const struct graft *graft, const char *path,
			  const struct tree_entry *entry, struct error *err);
/* The same for the folder itself. */
MUST_CHECK bool graft_add_folder(struct assembly *assembly, const struct graft *graft,
				 struct error *err);

/* @owner is "USER" or "USER:GROUP". NULL leaves it root. */
MUST_CHECK bool graft_set_owner(const struct assembly *assembly, struct graft *graft,
				const char *owner, struct error *err);
