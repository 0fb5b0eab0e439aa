/* A Dockerfile's text as stages of instructions, read as BuildKit reads it. */
#pragma once

#include "builder/dockerfile/syntax/instruction.h"

#define DOCKERFILE_MAX_INSTRUCTIONS 10000
#define DOCKERFILE_MAX_STAGES 200

struct instructions {
	VEC_OF(struct instruction);
};

struct dockerfile_stage {
	struct instruction from;
	const char *name; /* in lower case, or NULL */
	struct instructions body;
};

struct dockerfile {
	const char *path;
	char escape;
	struct instructions args;	     /* those before the first FROM */
	VEC(struct dockerfile_stage) stages; /* at least one */
	struct strings warnings;
};

/* @text is from text_decode(). Fails with FAULT_INPUT, naming @path and the line. */
MUST_CHECK bool dockerfile_parse(struct arena *arena, const char *path, struct str text,
				 struct dockerfile *out, struct error *err);
/* One entry of an image's OnBuild. Its line is left unset. */
MUST_CHECK bool dockerfile_parse_trigger(struct arena *arena, const char *text,
					 struct instruction *out, struct error *err);
