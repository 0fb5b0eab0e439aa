/*
 * Indexes change daily and cannot be fetched again by hash, so they are kept beside the lock, cut
 * down to the files that the steps took.
 */
#pragma once

#include "base/memory/map.h"
#include "base/store/store.h"
#include "mirrors/recorder/answer.h"
#include "sbom/inventory.h"

#define MAX_INDEX_SIZE GIB /* once expanded */

enum answer_role {
	ROLE_NONE, /* it has no body */
	ROLE_FILE,
	ROLE_APT_INDEX, /* signed, and used by later steps than the one that fetched it */
	ROLE_INDEX,
	ROLE_METADATA, /* checksums and descriptions, which come with the files */
};

enum answer_role answer_role(const struct answer *answer);

/* The package that a file's URL shows it to be. */
bool answer_package(struct arena *arena, const struct answer *answer, struct component *out);

/* True for a form of an index that cannot be cut, where the tool has another to fall back on. */
bool index_is_withheld(const char *path);

/* What all the steps of one platform took. One may use what another has fetched. */
struct taken {
	struct arena *arena;
	const struct store *store;
	struct map files;    /* answers, by the decoded last component of their paths */
	struct map packages; /* a set of "TYPE/NAME@VERSION" and "TYPE@VERSION" */
	struct map words;    /* a set of those in the commands, which may name a package */
	struct map commits;  /* a set of the git objects that were asked for */
	struct map by_url;   /* apt's indexes as they came */
	struct map cut;	     /* blobs, by the digest of such an index */
};

void taken_add(struct taken *taken, const char *command, const struct answers *answers);

enum cutting {
	CUT_ALL,
	CUT_ONLY_APT,
	CUT_NOTHING
};

/* Gives one step's answers with their indexes cut. One that cannot be read stays whole. */
MUST_CHECK bool indexes_cut(struct taken *taken, enum cutting cutting,
			    const struct answers *answers, struct answers *out, struct error *err);

/* The decoded last component of the path of @url, which may be relative. */
const char *url_file_name(struct arena *arena, struct str url);
