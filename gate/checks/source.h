/* Whether a build was of the repository and the ref that a policy demands. */
#pragma once

#include "gate/policy.h"
#include "provenance/slsa.h"

/*
 * Adds a sentence to @problems for each demand that is not met. The CI system vouches for the
 * @certificate and the builder for its @claims, so each must agree in whatever it states.
 */
void source_find_problems(struct arena *arena, const struct provenance_rules *rules,
			  const struct build_claims *claims,
			  const struct certificate_claims *certificate, struct strings *problems);
