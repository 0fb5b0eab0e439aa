/* Copying from a context, whose files become inputs of the build. */
#pragma once

#include "builder/dockerfile/files/copy.h"
#include "builder/dockerfile/instructions/evaluation.h"

/* As copy_source(), with `from` and take() supplied. */
MUST_CHECK bool local_copy(const struct evaluation *now, const struct context_folder *context,
			   struct copy copy, const char *source, struct error *err);
/* Fails as that would if there is no such source. It reads no file. */
MUST_CHECK bool local_check(const struct context_folder *context, const struct store *store,
			    const char *source, struct error *err);
