/* Building a wheel from source: offline, on a throwaway copy of the image. All of it is cached. */
#pragma once

#include "builder/inputs/python/sdist.h"
#include "builder/inputs/python/settings.h"
#include "builder/inputs/python/target.h"

/* A pin with this attribute serves only to build what it names: a package or a project's folder. */
#define PIN_BUILD_FOR "build_for"

struct wheel_builder {
	struct image_state *state;
	const struct tree *tree; /* the stage's, before any environment is in it */
	const struct python_settings *settings;
	const struct python_target *target;
};

/* One of the first two is set. */
struct wheel_source {
	const struct pin *pin;
	const struct python_project *project;
	struct pins requirements; /* the wheels that its backend needs */
};

struct built_wheel {
	struct blob archive;	     /* in the store; only its files are reproducible */
	struct tree_changes changes; /* that an editable build made in the project's folder */
};

/* What PIN_BUILD_FOR calls it. */
const char *wheel_source_name(const struct wheel_source *source);

MUST_CHECK bool wheel_source_read(struct arena *arena, const struct wheel_builder *builder,
				  const struct wheel_source *source, struct sdist *out,
				  struct error *err);
/* Appends what the backend, once it runs, says that it needs besides. */
MUST_CHECK bool wheel_ask_backend(const struct wheel_builder *builder,
				  const struct wheel_source *source,
				  struct python_requirements *out, struct error *err);
MUST_CHECK bool wheel_build(const struct wheel_builder *builder, const struct wheel_source *source,
			    struct built_wheel *out, struct error *err);
