/* Looking into a step that has failed, while its files are still on disk. */
#pragma once

#include "builder/inputs/step/run.h"

/* Into an empty folder, as the caller's own files and without setuid bits. */
MUST_CHECK bool failed_step_copy(const struct failed_step *step, const char *folder,
				 struct error *err);

/* With the step's user, variables, mounts and network. The shell's own status is no failure. */
MUST_CHECK bool failed_step_run_shell(const struct failed_step *step, int terminal,
				      const char *terminal_type, struct error *err);
