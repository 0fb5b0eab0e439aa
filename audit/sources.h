/* The recipes or Dockerfile, and the locks, that an image was built from. */
#pragma once

#include "audit/snapshot.h"
#include "base/toml/toml.h"
#include "builder/plan.h"

/* The tables of one stage, of the image's recipe or of one that it is built on. */
struct cited_stage {
	const struct toml *tables;
	const char *label; /* the stage's name, or else its recipe's image name */
	struct pins pins;
};

/* The recipes and locks that an image's evidence holds. Zeroed if it holds none. */
struct sources {
	struct source_files files;
	VEC(struct cited_stage) stages; /* the last first, and each before those that it needs */
	struct lock lock;		/* with the pins of them all */
	const struct plan *dockerfile;	/* in place of `stages`, if the image was built from one */
};

MUST_CHECK bool sources_read(struct arena *arena, const struct snapshot *snapshot,
			     struct sources *out, struct error *err);

/* True if a stage starts from an image of a registry. */
bool sources_have_base_image(const struct sources *sources);
/* True if the image is from a Dockerfile in which a RUN asks for @component by name. */
bool sources_name_package(const struct sources *sources, const struct component *component);
