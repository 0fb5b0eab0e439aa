/* ADD of a git repository, which is pinned by its commit as a step's clone is. */
#pragma once

#include "builder/dockerfile/files/copy.h"
#include "builder/dockerfile/instructions/evaluation.h"

MUST_CHECK bool repository_copy(const struct evaluation *now, struct copy copy, const char *source,
				struct error *err);
