/* The projects that a base's virtual environment holds already, which the recipe's then join. */
#pragma once

#include "builder/inputs/python/install/wheel.h"
#include "builder/state.h"

struct installed_project {
	const char *name, *version; /* the name is normalised */
	const char *folder;	    /* its .dist-info */
	struct str metadata;
};

struct installed_projects {
	VEC_OF(struct installed_project);
};

/* There are none unless @tree has an environment for @target at @prefix. */
MUST_CHECK bool installed_projects_read(struct arena *arena, const struct store *store,
					const struct tree *tree, const struct python_target *target,
					const char *prefix, struct installed_projects *out,
					struct error *err);
/* NULL if there is none. */
const struct installed_project *installed_projects_find(const struct installed_projects *projects,
							const char *name);

/* Takes each project that @wheels has too out of the tree, the inventory and @projects. */
MUST_CHECK bool installed_projects_replace(struct image_state *state,
					   struct installed_projects *projects,
					   const struct wheels *wheels, struct error *err);
