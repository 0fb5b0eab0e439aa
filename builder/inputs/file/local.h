/* Reading a local file or folder for an image. Nothing but bytes comes from the host. */
#pragma once

#include "base/store/store.h"
#include "oci/tree/tree.h"

/*
 * Stores what is at the real path @source and lists it, parents first. Each path starts at
 * @source, which itself is "". Modes are 0644 or 0755. It leaves out what matches @exclude,
 * any .git, and imgbuild's own cache and outputs.
 */
MUST_CHECK bool local_read(struct arena *arena, const struct store *store, const char *source,
			   const struct strings *exclude, struct entries *out, struct error *err);

/* True for what local_read() never takes. */
bool local_is_never_copied(const struct store *store, const char *path);
/* Whether @item, one of local_read()'s @entries, is what deleting a build's output leaves. */
bool local_is_empty_output(const struct entries *entries, const struct tree_entry *const *item);
/* True for a folder with nothing in it but imgbuild's own cache and outputs. */
bool local_holds_only_outputs(const struct store *store, const char *path);
/* Stores one regular file, and sets the mode and content of @entry. */
MUST_CHECK bool local_read_file(const struct store *store, const char *host_path,
				struct tree_entry *entry, struct error *err);
