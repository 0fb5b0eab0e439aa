/*
 * One run of uv's resolver, for the image's interpreter and platform. It reads its index through
 * the loopback proxy, sees no settings of the user or of a project, and may build nothing.
 */
#pragma once

#include "builder/inputs/python/import/import.h"
#include "mirrors/proxy/proxy.h"

struct uv_question {
	const struct python_target *target;
	struct python_requirements requirements, constraints;
	struct python_requirements preferences; /* "name==version", kept where possible */
};

struct uv_answer {
	struct python_releases releases;
	const char *conflict; /* uv's explanation if there is no solution, else NULL */
};

/* Finding no solution is an answer, not a failure. */
MUST_CHECK bool uv_resolve(struct arena *arena, const struct proxy *proxy,
			   const struct uv_question *question, struct uv_answer *out,
			   struct error *err);
