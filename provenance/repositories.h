/* What the builder found in the git repositories of an image, as its provenance states it. */
#pragma once

#include "base/json/json.h"

/* Leftovers are the objects, refs and reflog entries that HEAD does not lead to. */
enum leftovers {
	LEFTOVERS_UNKNOWN, /* it could not be examined */
	LEFTOVERS_FOUND,
	LEFTOVERS_NONE,
};

struct examined_repository {
	const char *platform;
	const char *path; /* "/testbed/.git" */
	const char *head; /* a commit, or NULL */
	enum leftovers leftovers;
	const char *reason; /* one line, unless there are none */
};

struct examined_repositories {
	VEC_OF(struct examined_repository);
	bool was_searched; /* so that an empty list means an image without any */
};

cJSON *examined_repository_to_json(const struct examined_repository *repository);
/* Whatever is not as we write it reads as unknown. */
struct examined_repository examined_repository_parse(struct arena *arena, const cJSON *json);

/* NULL, and so absent, unless the image was searched. */
cJSON *examined_repositories_to_json(const struct examined_repositories *repositories);
struct examined_repositories examined_repositories_parse(struct arena *arena, const cJSON *json);
