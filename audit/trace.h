/* Why something is in an image: from a path to its origin, and on to a line of the recipe. */
#pragma once

#include "audit/citation.h"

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
	const struct origin *origin; /* NULL if the evidence does not say */
	const struct descriptor *layer;

	/* The package, then each one that needs the one before. It may be empty. */
	struct components chain;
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
