/* Whether a repository's objects are only those that one commit leads to. Thread-safe. */
#pragma once

#include "base/error.h"
#include "base/memory/vec.h"

struct git_leftovers {
	uint64_t commits; /* that it leads to, itself included */
	uint64_t listed;  /* objects in the folder, counting each copy */
	uint64_t objects; /* that it does not lead to */
	const char *first_object;
	const char *first_named; /* of the ids given, one that it does not lead to; or NULL */
};

/*
 * @folder is a copy of a repository's objects/, without alternates. @head is NULL before the first
 * commit. What a shallow or partial clone lacks is passed over, which can only add to the
 * leftovers. An annotated tag is none if git.h would keep it. Fails with FAULT_INPUT on damage.
 */
MUST_CHECK bool git_find_leftovers(struct arena *arena, const char *folder, const char *head,
				   const struct strings *named, struct git_leftovers *out,
				   struct error *err);
