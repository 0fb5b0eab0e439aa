/* One [python] table while its pins are being chosen. */
#pragma once

#include "builder/inputs/python/build/wheel_build.h"
#include "builder/inputs/python/resolve/files.h"
#include "builder/inputs/python/resolve/solver.h"

struct python_locker {
	struct arena *arena;
	const struct resolution *resolution;
	const struct wheel_builder *builder;
	const struct pins *old;
	struct python_indexes indexes;
	struct python_solver solver;

	struct pins pins; /* the result */
};

void python_locker_release(struct python_locker *locker);

/* With the old pins of the image, or those that build @build_for, as far as they may stay. */
struct python_problem python_locker_problem(const struct python_locker *locker,
					    const struct python_requirements *requirements,
					    const char *build_for);

/*
 * Pins what building @source needs, and gives it those pins. Unless it is an index's sdist, its
 * backend is asked too.
 */
MUST_CHECK bool python_locker_pin_backend(struct python_locker *locker, struct wheel_source *source,
					  struct error *err);
