/* Writing a folder under a temporary name, then putting it in place in one step. */
#pragma once

#include "base/io/temporary.h"

/* The file that marks a folder as imgbuild's own, and so as safe to replace. */
#define OUTPUT_MARKER ".imgbuild-output"

struct staging {
	struct arena arena;
	const char *target;
	const char *path; /* write here */
	struct temporary folder;
};

/* Fails with FAULT_SYSTEM unless @target is absent, empty, or a folder that imgbuild wrote. */
MUST_CHECK bool staging_check_target(const char *target, struct error *err);

MUST_CHECK bool staging_begin(struct staging *staging, const char *target, struct error *err);
MUST_CHECK bool staging_commit(struct staging *staging, struct error *err);
/* Removes the unfinished folder, or the one that was replaced. */
void staging_release(struct staging *staging);
