/* A Dockerfile with all that the command line adds to it. Nothing in it changes while building. */
#pragma once

#include "base/memory/map.h"
#include "builder/dockerfile/named_contexts.h"
#include "builder/dockerfile/options.h"
#include "builder/dockerfile/syntax/expand.h"
#include "builder/dockerfile/syntax/parse.h"

#define MAX_VARIABLES 4096

/* The platform arguments, and those declared before the first FROM. */
struct global_args {
	const struct platform *platform;
	struct strings values;
};

struct document {
	struct dockerfile file;
	struct dockerfile_options options;
	struct context_folder context;
	struct named_contexts named_contexts;
	size_t target; /* among the file's stages */
	VEC(struct global_args) globals;
};

/* Finds the target and works out the global arguments. The contexts are left to the caller. */
MUST_CHECK bool document_parse(struct arena *arena, const char *path, struct str text,
			       const struct dockerfile_options *options, struct document *out,
			       struct error *err);

const struct strings *document_globals(const struct document *document,
				       const struct platform *platform);

/*
 * Carries out an ARG on @variables, which are those of @expander. A value comes from --build-arg,
 * or else from the instruction, or else from @globals.
 */
MUST_CHECK bool document_declare(const struct document *document, const struct instruction *arg,
				 const struct strings *globals, struct expander *expander,
				 struct strings *variables, struct error *err);

/* As pairs_set(), but it fails with FAULT_INPUT past MAX_VARIABLES. */
MUST_CHECK bool variable_set(struct arena *arena, struct strings *pairs, const char *name,
			     const char *value, struct error *err);

/*
 * A name for each RUN, COPY, ADD and WORKDIR, by stage and position, for the origins of its files.
 * It comes from the text and not the line's number, so that a new comment changes no image.
 */
struct strings *document_name_instructions(struct arena *arena, const struct dockerfile *file);
const char *instruction_title(struct arena *arena, const struct instruction *instruction);
