/* Finding the line of a recipe that something came from. */
#pragma once

#include "audit/sources.h"

/* A line of a recipe. Its number is zero if none was found. */
struct citation {
	const char *file, *text;
	unsigned line;
};

/* The entry of the recipe that made files with this origin, such as "run:font cache". */
struct citation cite_origin(struct arena *arena, const struct sources *sources,
			    const struct origin *origin);
/* The line that asks for @component by name, or else the table that brought it. */
struct citation cite_component(struct arena *arena, const struct sources *sources,
			       const struct component *component);
