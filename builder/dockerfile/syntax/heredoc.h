/* Here-documents: <<EOF in RUN, COPY and ADD, and the lines that follow. */
#pragma once

#include "base/memory/vec.h"
#include "base/text/str.h"

struct heredoc {
	const char *name;
	bool is_quoted;	  /* so that nothing in it is expanded */
	bool strips_tabs; /* written <<- */
	const char *text; /* as written, each line with its newline */
};

struct heredocs {
	VEC_OF(struct heredoc);
};

/* True if all of @word opens one. Its text is left unset. */
bool heredoc_parse(struct arena *arena, struct str word, struct heredoc *out);
/* Those that @line opens outside quotes. */
struct heredocs heredocs_find(struct arena *arena, struct str line);
/* Takes its lines and the closing one from @rest, and counts them. False if none closes it. */
bool heredoc_read(struct arena *arena, struct heredoc *heredoc, struct str *rest, unsigned *line);

/* Its text, without the tabs that it strips. */
const char *heredoc_content(struct arena *arena, const struct heredoc *heredoc);
/* @line followed by each one and its closing line, as a shell would read them. */
const char *heredocs_restore(struct arena *arena, const char *line, const struct heredocs *list);
