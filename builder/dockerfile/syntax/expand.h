/*
 * Quotes, escapes and variables in the words of an instruction: $NAME and ${NAME}, the modifiers
 * :- - :+ + :? ? for unset or empty ones, and the patterns # ## % %% / //.
 */
#pragma once

#include "base/error.h"
#include "base/memory/vec.h"

#define EXPAND_MAX_DEPTH 32
#define EXPAND_MAX_SIZE (64 * MIB)

/* The reason when ${NAME?} or ${NAME:?} fails. */
#define REASON_UNSET "unset"

/* One serves a whole stage, so that the limit is on all its words together. */
struct expander {
	struct arena *arena;
	char escape;
	const struct strings *variables; /* "NAME=value" */
	uint64_t spent;
};

/* Each fails with FAULT_INPUT. */
MUST_CHECK bool expand_word(struct expander *expander, const char *word, const char **out,
			    struct error *err);
/* For the text of a heredoc, where quotes are plain and the escape is always a backslash. */
MUST_CHECK bool expand_heredoc(struct expander *expander, const char *text, const char **out,
			       struct error *err);
