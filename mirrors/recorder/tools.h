/* What makes the tools inside a step find the recorder and trust it, with no change to the image.
 */
#pragma once

#include "base/memory/vec.h"
#include "base/text/str.h"

struct tool_file {
	const char *path;
	struct str content;
};

struct tool_files {
	VEC_OF(struct tool_file);
};

struct tool_settings {
	struct str pem, der; /* the recorder's authority */
	/* apt is then given cut-down indexes, which have no signature and do not expire. */
	bool is_replay;
};

/* @folder is inside the step, for the files that have no place of their own. */
struct tool_files tools_files(struct arena *arena, const char *folder,
			      const struct tool_settings *settings);
/* These replace the step's own, since no other authority is of any use to it. */
void tools_set_variables(struct arena *arena, const char *folder, struct strings *env);
