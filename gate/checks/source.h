/* Whether a build was of the repository and the ref that a policy demands. */
#pragma once

#include "gate/policy.h"
#include "provenance/slsa.h"

/* Adds a sentence to @problems for each demand that @claims do not meet. */
void source_find_problems(struct arena *arena, const struct provenance_rules *rules,
			  const struct build_claims *claims, struct strings *problems);
