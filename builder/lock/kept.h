/* The files that recordings keep: saved beside the lock, and attached to an image as evidence. */
#pragma once

#include "base/json/json.h"
#include "base/store/store.h"
#include "builder/lock/lock.h"

/* A file of the lock's folder. */
struct kept_file {
	struct blob blob;
	const char *url;	     /* NULL for a list of answers */
	const struct pin *recording; /* that needs it */
	bool is_pinned;
};

struct kept_files {
	VEC_OF(struct kept_file);
};

/* All that @lock needs, which are then in the store. One that two steps need is listed twice. */
MUST_CHECK bool recordings_list_kept(struct arena *arena, const struct store *store,
				     const struct lock *lock, struct kept_files *out,
				     struct error *err);
/* To and from the predicate that holds an image's recipe and lock. The second fills the store. */
MUST_CHECK bool kept_files_to_evidence(const struct store *store, const struct kept_files *files,
				       cJSON *sources, struct error *err);
MUST_CHECK bool kept_files_from_evidence(const struct store *store, const cJSON *sources,
					 struct error *err);

/*
 * Writes the folder of @lock, and @text to @path unless it is empty, in such an order that the lock
 * on disk never lacks a file.
 */
MUST_CHECK bool lock_save(const struct store *store, const struct lock *lock, const char *path,
			  struct str text, struct error *err);
