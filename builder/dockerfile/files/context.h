/*
 * The context: the folder on the host whose files a Dockerfile may copy, less what .dockerignore
 * names and what imgbuild itself wrote there. No link leads out of it.
 */
#pragma once

#include "base/store/store.h"
#include "builder/dockerfile/syntax/ignore.h"
#include "oci/tree/tree.h"

struct context_folder {
	const char *path;	 /* real and absolute; NULL if there is none */
	const char *ignore_path; /* real; NULL if there is no such file */
	struct digest ignore_digest;
	struct ignore_list ignored;
	const char *lock_path; /* real and absolute, though the lock may not exist yet */
};

/* Reads DOCKERFILE.dockerignore, unless @dockerfile is NULL, or else the folder's own. */
MUST_CHECK bool context_open(struct arena *arena, const char *folder, const char *dockerfile,
			     const char *lock_path, struct context_folder *out, struct error *err);

/*
 * Adds to @tree all that @source can name, with wildcards as in COPY. Files have no content yet.
 * As in git, all that is kept of a mode is whether a file is executable.
 */
MUST_CHECK bool context_list(const struct context_folder *context, const struct store *store,
			     const char *source, struct tree *tree, struct error *err);

/* Sets the hint for a source that context_list() did not find. Yields false. */
bool context_advise(const struct context_folder *context, const char *source, struct error *err);
