/* --keep-failed and --shell-on-failure. */
#pragma once

#include "cli/app.h"

struct failed_step_flags {
	const char *keep_path;
	bool opens_shell;
};

/* Checks the flags before anything is built. *@out is NULL if they ask for nothing. */
MUST_CHECK bool failed_step_examiner(struct app *app, const struct failed_step_flags *flags,
				     struct step_examiner **out, struct error *err);
