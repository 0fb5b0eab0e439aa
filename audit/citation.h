/* Finding the line of a recipe that something came from. */
#pragma once

#include "audit/snapshot.h"
#include "base/toml/toml.h"

/* The recipe and the lock that an image's evidence holds. Zeroed if it holds none. */
struct sources {
	const char *recipe_name;
	struct str recipe_text;
	struct toml recipe;
	struct lock lock;
};

MUST_CHECK bool sources_read(struct arena *arena, const struct snapshot *snapshot,
			     struct sources *out, struct error *err);

/* A line of the recipe. Its number is zero if none was found. */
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
