/* From the words of the command line to a command and its arguments. */
#pragma once

#include "cli/command.h"

struct invocation {
	const struct command *command; /* NULL if only the overview is wanted */
	void *args;
};

/* Fills the shared flags and the operands of @app too. Fails with FAULT_USAGE. */
MUST_CHECK bool arguments_parse(struct app *app, struct strings words, struct invocation *out,
				struct error *err);
