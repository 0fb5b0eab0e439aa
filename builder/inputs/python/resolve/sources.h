/* What comes from no index: projects, and requirements from git or a URL. */
#pragma once

#include "builder/inputs/python/resolve/locker.h"

/*
 * Pins and builds each, to learn its name, version and dependencies, which may lead to further
 * URLs. Adds it to the givens of @problem and, unless a lockfile has its dependencies already, to
 * the requirements.
 */
MUST_CHECK bool python_lock_sources(struct python_locker *locker,
				    const struct python_wanted *wanted,
				    struct python_problem *problem, struct error *err);
