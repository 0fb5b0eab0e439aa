/* Which of a stage's recorded steps are not those that the lock was made for. */
#pragma once

#include "builder/lock/request.h"

/* Adds a sentence for each step that has changed, is new or is gone. @locked may be NULL. */
void stale_steps_explain(struct arena *arena, const struct stage *stage,
			 const struct request *locked, struct strings *reasons);
