/* .dockerignore, and the same patterns in COPY --exclude. Paths have no leading slash. */
#pragma once

#include "builder/dockerfile/syntax/glob.h"

#define IGNORE_MAX_SIZE MIB
#define IGNORE_MAX_PATTERNS 10000

struct ignore_rule {
	struct glob glob;
	bool is_exception; /* written with "!" */
};

struct ignore_list {
	VEC_OF(struct ignore_rule);
};

/* Both fail with FAULT_INPUT; the second names @path and the line. */
MUST_CHECK bool ignore_add(struct arena *arena, struct ignore_list *list, struct str pattern,
			   struct error *err);
MUST_CHECK bool ignore_parse(struct arena *arena, const char *path, struct str text,
			     struct ignore_list *out, struct error *err);

/* The last rule that matches @path, or a folder above it, decides. */
bool ignore_matches(const struct ignore_list *list, const char *path);
/* For an ignored folder: true if an exception might bring back something in it. */
bool ignore_may_except_beneath(const struct ignore_list *list, const char *folder);
