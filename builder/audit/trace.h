/* Why something is in an image: from a path to its origin, and on to a line of the recipe. */
#pragma once

#include "base/toml.h"
#include "builder/audit/snapshot.h"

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
struct citation cite_origin(struct arena *arena, const struct sources *sources, const char *origin);
/* The line that asks for @component by name, or else the table that brought it. */
struct citation cite_component(struct arena *arena, const struct sources *sources,
			       const struct component *component);

struct components {
	VEC_OF(const struct component *);
};

/* What holds the last package of a chain in the image. */
enum anchor {
	ANCHOR_REQUESTED,
	ANCHOR_ESSENTIAL, /* Debian's Essential set */
	ANCHOR_BASE,	  /* it came with the base image */
	ANCHOR_UNKNOWN,
};

struct trace {
	/* Only for a path. */
	const struct tree_entry *entry;
	const char *origin; /* NULL if the evidence does not say */
	const struct descriptor *layer;

	struct components
		chain; /* the package, then each one that needs the one before; may be empty */
	struct components dependents; /* all that need the first directly */
	enum anchor anchor;
	struct citation citation;
};

struct traces {
	VEC_OF(struct trace);
};

/* One trace for each package that NAME, NAME@VERSION, TYPE:NAME or a purl can mean. */
MUST_CHECK bool trace_package(struct arena *arena, const struct snapshot *snapshot,
			      const struct sources *sources, const char *query, struct traces *out,
			      struct error *err);
/* After snapshot_read_files(). A link gets a second trace, for what it leads to. */
MUST_CHECK bool trace_path(struct arena *arena, const struct snapshot *snapshot,
			   const struct sources *sources, const char *path, struct traces *out,
			   struct error *err);

cJSON *traces_to_json(const struct traces *traces);
