/* RUN --mount, as the mounts and secrets of a step. */
#pragma once

#include "builder/dockerfile/instructions/evaluation.h"
#include "builder/dockerfile/syntax/mount.h"
#include "builder/inputs/step/step.h"

/* Refuses what it can from the text alone. */
MUST_CHECK bool run_mounts_check(struct arena *arena, const struct instruction *instruction,
				 char escape, struct error *err);
/* Fails for a secret that it requires and was not given, unless a variable names that. */
MUST_CHECK bool run_mounts_check_secrets(struct arena *arena, const struct document *document,
					 const struct instruction *instruction, struct error *err);

MUST_CHECK bool run_mount_add(const struct evaluation *now, const struct run_mount *wanted,
			      struct step *step, struct error *err);
