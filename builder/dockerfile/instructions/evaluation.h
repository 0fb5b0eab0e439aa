/*
 * An instruction being carried out. Its words are expanded only now, since they may use variables
 * of the base image, which is not known until it is pinned.
 */
#pragma once

#include "builder/dockerfile/document.h"
#include "builder/state.h"

/* What the instructions of one stage share, on every platform. */
struct stage_scope {
	const struct document *document;
	struct map sources;   /* a `struct stage` for each value of --from */
	struct map folders;   /* or a `struct context_folder`, from --build-context */
	bool has_run_trigger; /* from an earlier stage; those of an image are not known yet */
};

/* The config of an instruction's operation. */
struct line {
	const struct stage_scope *scope;
	struct instruction instruction;
	const char *name;	 /* for the origin of its files */
	const char *recorded_as; /* its whole text, if it may download; for FROM, that of its
				    triggers */
};

/* What one instruction leaves to the next, besides the image. */
struct stage_variables {
	struct strings values; /* of ARG and ENV together, as RUN sees them */
	struct expander expander;
	bool has_own_cmd;
};

struct evaluation {
	struct arena *arena;
	const struct line *line;
	const struct document *document;
	const struct instruction *instruction;
	struct image_state *state;
	struct stage_variables *variables;
};

typedef bool instruction_handler(const struct evaluation *now, struct error *err);

/* Expands each of @words. */
MUST_CHECK bool evaluate_words(const struct evaluation *now, const struct strings *words,
			       struct strings *out, struct error *err);
MUST_CHECK bool evaluate_word(const struct evaluation *now, const char *word, const char **out,
			      struct error *err);
/* NULL if the flag is absent, or expands to nothing. */
MUST_CHECK bool evaluate_flag(const struct evaluation *now, const char *name, const char **out,
			      struct error *err);
/* @path as seen from the working folder. */
const char *evaluate_path(const struct evaluation *now, const char *path);
/* The words that run @script in the stage's SHELL. */
struct strings evaluate_in_shell(const struct evaluation *now, const char *script);
/* The folder that a value of --from names, or the context for NULL. NULL for a stage or image. */
const struct context_folder *evaluate_folder(const struct evaluation *now, const char *from);
/* The finished stage that a value of --from names. */
MUST_CHECK bool evaluate_source(const struct evaluation *now, const char *from,
				const struct image_state **out, struct error *err);

void evaluation_warn(const struct evaluation *now, const char *fmt, ...) PRINTF(2, 3);
