/* The wildcards of a Dockerfile. Matching takes time in proportion to pattern times text. */
#pragma once

#include "base/error.h"
#include "base/memory/vec.h"
#include "base/text/str.h"

#define GLOB_MAX_LEN 4096

enum glob_dialect {
	GLOB_VARIABLE, /* ${NAME#pattern}: "*" and "?" match slashes too, and "[" is plain */
	GLOB_SOURCE,   /* a source of COPY: "*", "?" and "[a-z]" within one name */
	GLOB_IGNORE,   /* .dockerignore: also "**", for any number of folders */
};

struct glob {
	VEC_OF(struct glob_token);
	struct str prefix; /* that every match starts with */
};

/* Fails with FAULT_INPUT on an unfinished class or escape, or past GLOB_MAX_LEN. */
MUST_CHECK bool glob_compile(struct arena *arena, const char *pattern, enum glob_dialect dialect,
			     struct glob *out, struct error *err);
bool glob_has_wildcards(const char *pattern);

/* Where a match may end. */
enum glob_end {
	GLOB_AT_END,	   /* of the text */
	GLOB_AT_COMPONENT, /* there, or before a slash */
	GLOB_SHORTEST,
	GLOB_LONGEST,
};

#define GLOB_NO_MATCH SIZE_MAX

/* For each offset in @text and for its end: where the match that starts there ends. */
size_t *glob_search(struct arena *arena, const struct glob *glob, struct str text,
		    enum glob_end end);
/* True if a match starts where @text does. */
bool glob_matches(const struct glob *glob, const char *text, enum glob_end end);
/* False if nothing beneath @folder can match. */
bool glob_may_match_beneath(const struct glob *glob, const char *folder);
