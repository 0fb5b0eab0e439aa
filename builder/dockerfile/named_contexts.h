/* --build-context: an image or a folder that stands for a name in FROM, --from and --mount. */
#pragma once

#include "base/json/json.h"
#include "builder/dockerfile/files/context.h"

struct named_context {
	const char *name;
	const char *image; /* NULL for a folder */
	struct context_folder folder;
};

struct named_contexts {
	VEC_OF(struct named_context);
};

/*
 * @given has "NAME=docker-image://REFERENCE" or "NAME=FOLDER". An empty FOLDER is one that is not
 * at hand, and leaves its path NULL. Fails with FAULT_USAGE on any other kind of source.
 */
MUST_CHECK bool named_contexts_open(struct arena *arena, const struct strings *given,
				    const char *lock_path, struct named_contexts *out,
				    struct error *err);

/* As in Docker, "alpine" also stands for docker.io/library/alpine:latest. NULL if there is none. */
const struct named_context *named_contexts_find(const struct named_contexts *contexts,
						const char *name);

/* For the provenance, which does not say where on the host a folder was. NULL if there are none. */
cJSON *named_contexts_to_json(const struct named_contexts *contexts);
/* The same as pairs again, with each folder's path from @given. */
struct strings named_contexts_from_json(struct arena *arena, const cJSON *json,
					const struct strings *given);
