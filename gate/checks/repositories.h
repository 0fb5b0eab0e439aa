/* `allow_git_leftovers = false`: no repository in the image may hold more than HEAD leads to. */
#pragma once

#include "provenance/slsa.h"

/* Adds a clause for each repository that is not known to be free of them. */
void repositories_find_problems(struct arena *arena, const struct build_claims *claims,
				struct strings *problems);
