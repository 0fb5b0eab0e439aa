/* Which answers of the old lock a step is given when it must be recorded again. */
#pragma once

#include "builder/lock/recording.h"

struct reuse {
	struct arena *arena;
	const struct build_context *ctx;
	const struct lock *lock; /* the old one, of the step's stage */
	const struct platform *platform;
	struct strings updating; /* names whose pins are to move */
};

/*
 * All that can be: the step's @own, then the other steps', since an edited command has none of its
 * own. Never apt's, which only a replay may trust without a signature.
 */
MUST_CHECK bool reuse_first(const struct reuse *reuse, const struct recording *own,
			    struct answers *known, struct error *err);

/*
 * Narrows @known after the step has failed with it: at first by the indexes that led to no file,
 * and after earlier @failures by all. False if no old index is left to blame.
 */
bool reuse_less(const struct reuse *reuse, const struct answers *used, unsigned failures,
		struct answers *known);
