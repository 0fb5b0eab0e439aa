/* What an operation asks of the lock, and how that differs from what the lock answered. */
#pragma once

#include "builder/operation.h"

/* @lock must hold the pins of the earlier stages and operations. */
MUST_CHECK bool request_make(struct arena *arena, const struct stage *stage,
			     const struct operation *operation, const struct lock *lock,
			     struct request *out, struct error *err);

/* That of the same operation in @lock, or NULL. */
const struct request *request_locked(const struct lock *lock, const struct stage *stage,
				     const struct operation *operation);

/* "[apt]", or "[stage.compile.apt]". */
const char *request_title(struct arena *arena, const char *stage, const char *key);

/* Adds a sentence for each difference. @locked may be NULL. */
void request_explain(struct arena *arena, const struct request *wanted,
		     const struct request *locked, struct strings *reasons);
