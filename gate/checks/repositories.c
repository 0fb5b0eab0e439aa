#include "gate/checks/repositories.h"

void repositories_find_problems(struct arena *arena, const struct build_claims *claims,
				struct strings *problems)
{
	if (!streq(claims->build_type, BUILD_TYPE) || !claims->repositories.was_searched) {
		strings_push(arena, problems,
			     "it does not say that the image's git repositories were examined, and "
			     "allow_git_leftovers is false");
		return;
	}
	vec_each (repository, &claims->repositories)
		if (repository->leftovers != LEFTOVERS_NONE)
			strings_pushf(arena, problems, "%s %s: %s", repository->path,
				      repository->leftovers == LEFTOVERS_FOUND
					      ? "has git leftovers"
					      : "could not be examined for git leftovers",
				      repository->reason ?: "no reason is given");
}
