/* Writing a folder under a temporary name, then putting it in place in one step. */
#pragma once

#include "base/io/temporary.h"

/* The file that marks a folder as imgbuild's own, and so as safe to replace. */
#define OUTPUT_MARKER ".imgbuild-output"

/* A lock on a folder that a staging may replace. A zeroed one holds nothing. */
struct folder_lock {
	bool is_held;
	int fd;
};

/*
 * Waits for flock()'s @operation on the folder that @path names once the wait is over, which need
 * not be the one that it named before. False, with errno, if it cannot be had.
 */
bool folder_lock_take(struct folder_lock *lock, const char *path, int operation);
void folder_lock_release(struct folder_lock *lock);

struct staging {
	struct arena arena;
	const char *target;
	const char *path; /* write here */
	struct temporary folder;
	struct folder_lock claim;
	bool is_in_place;
};

/* Fails with FAULT_SYSTEM unless @target is absent, empty, or a folder that imgbuild wrote. */
MUST_CHECK bool staging_check_target(const char *target, struct error *err);

MUST_CHECK bool staging_begin(struct staging *staging, const char *target, struct error *err);
/*
 * For a caller that has written all else, and will now carry something over from the target's
 * @subfolder: locks that until the commit, so that nothing is added to it in between. If there is
 * no target, there is nothing to lock or to carry, and this commits at once and sets `is_in_place`.
 */
MUST_CHECK bool staging_claim(struct staging *staging, const char *subfolder, struct error *err);
MUST_CHECK bool staging_commit(struct staging *staging, struct error *err);
/* Removes the unfinished folder, or the one that was replaced. */
void staging_release(struct staging *staging);
