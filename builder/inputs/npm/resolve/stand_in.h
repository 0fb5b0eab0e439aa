/*
 * npm may not run git. So each repository in `packages` is archived here, and shown to npm as a
 * folder with nothing but its package.json.
 */
#pragma once

#include "builder/inputs/npm/config.h"

/* What the project's package.json says of @wanted: its range, or its folder. */
const char *npm_stand_in_range(struct arena *arena, const struct npm_requirement *wanted);

/* Writes those folders beneath @project. @sources gets "RANGE=git+URL#COMMIT" for each. */
MUST_CHECK bool npm_stand_ins_write(const struct npm_config *config,
				    const struct resolution *resolution, const char *project,
				    struct strings *sources, struct error *err);

/* Puts the repositories back in the text of the lock that npm wrote. */
MUST_CHECK bool npm_stand_ins_undo(struct arena *arena, const struct strings *sources,
				   struct str *lock, struct error *err);
