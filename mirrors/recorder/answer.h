/* What a step was told, and the text in which a list of that is kept. */
#pragma once

#include "base/digest.h"
#include "base/memory/vec.h"

#define MAX_ANSWERS 100000
#define MAX_ANSWERS_SIZE (64 * MIB)

struct answer {
	/* The request. */
	const char *method; /* GET, HEAD, or the POST of a git fetch */
	const char *url;    /* as the step asked for it */
	const char
		*variant; /* the media type that it insisted on, a hash of a git fetch, or NULL */

	long status;
	struct strings headers; /* "name=value" */
	struct blob body;	/* without a digest if there is none; HEAD still has the size */
	const char *via;	/* another public server that a redirect led to, or NULL */

	/* For a git fetch, whose body is the pack of git_pack_fetch(). */
	const char *git_objects; /* their ids, with a space between two */
	const char *git_commit;	 /* the one among them to show: HEAD's, or else the first */
	uint64_t git_depth;
	const char *git_shallow; /* the lines that move the client's shallow boundary */

	/* Where a build finds the body: in a pin of the lock, in the lock's folder, or in both. */
	bool is_pinned, is_kept;
};

struct answers {
	VEC_OF(struct answer);
};

/* Equal for two answers to one request. */
const char *answer_key(struct arena *arena, const struct answer *answer);
struct answer answer_copy(struct arena *arena, const struct answer *answer);
/* The URL without its query. */
const char *answer_location(struct arena *arena, const struct answer *answer);

/* Sorts @answers, and gives them as JSON with a line for each. */
struct str answers_format(struct arena *arena, struct answers *answers);
MUST_CHECK bool answers_parse(struct arena *arena, struct str text, struct answers *out,
			      struct error *err);
