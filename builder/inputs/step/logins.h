/* sudo and `su -` clear the variables through which a step's tools find and trust the recorder. */
#pragma once

#include "sandbox/sandbox.h"

/*
 * Mounts a file that hands them on, for each of the two that @command is likely to start. Other
 * steps get none, since a mount cannot be removed or renamed.
 */
void logins_keep_variables(struct arena *arena, const struct tree *tree,
			   struct sandbox_command *command);
