/* What the parts of this folder share. Others include index.h. */
#pragma once

#include "builder/inputs/step/indexes/index.h"

struct index {
	struct arena *arena; /* for scratch */
	const struct taken *taken;
	const struct map *own_files; /* as `files`, for the step that fetched the index */
	struct str text;
};

/* Appends the cut form. False if the text is not such an index. */
typedef bool index_cutter(const struct index *index, struct buf *out);

index_cutter cut_apt_packages, cut_python_page, cut_npm_document, cut_conda_repodata,
	cut_cargo_entries, cut_git_refs;

/*
 * Adds an unsigned Release file for @release, and its cut lists, as the only answers beneath
 * *@folder. That stays NULL, and nothing is added, if none of its lists was fetched.
 */
MUST_CHECK bool cut_apt_release(struct taken *taken, const struct answer *release,
				const char **folder, struct answers *out, struct error *err);

/* A sparse index keeps each crate in folders that are named after it. */
bool is_cargo_index_url(struct arena *arena, const char *url);

/* Reads a body, undoing any compression. False if it is damaged or past MAX_INDEX_SIZE. */
bool index_read(const struct store *store, const struct blob *body, struct buf *out);

/* True if a dependency on @a, written with a caret, would also take @b. */
bool same_release_series(const char *a, const char *b);
