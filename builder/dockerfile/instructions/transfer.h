/* COPY, ADD and WORKDIR: the instructions that edit the tree without running anything. */
#pragma once

#include "builder/dockerfile/instructions/evaluation.h"

instruction_handler apply_copy, apply_workdir;

/* Refuses what it can of a COPY or ADD from its text alone. */
MUST_CHECK bool copy_check(struct arena *arena, const struct instruction *instruction,
			   struct error *err);
/* True for an ADD with a source that is a URL, or may expand to one. */
bool copy_may_download(const struct instruction *instruction);
/* Its sources in the context that need no variable. */
struct strings copy_plain_sources(struct arena *arena, const struct instruction *instruction,
				  char escape);
