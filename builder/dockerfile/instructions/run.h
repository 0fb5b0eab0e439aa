/* RUN, as a step. */
#pragma once

#include "builder/dockerfile/instructions/evaluation.h"

instruction_handler apply_run;
bool run_may_download(const struct instruction *instruction);

/* Refuses what cannot be hermetic, and what else it can from the text alone. */
MUST_CHECK bool run_check(struct arena *arena, const struct instruction *instruction, char escape,
			  struct error *err);
