/*
 * Choosing versions without running any package's code.
 *
 * uv would build an sdist to learn its dependencies, so it is allowed only wheels. Where those do
 * not suffice, each sdist gets a stand-in: a wheel with nothing but metadata. Stand-ins start
 * without dependencies; once uv picks one, the sdist is read and uv is asked again.
 */
#pragma once

#include "builder/inputs/python/resolve/uv.h"

struct python_solver {
	struct arena *arena;
	const struct fetcher *fetcher;
	const char *mirror;
	const struct python_target *target;
	struct proxy proxy; /* started when first needed */
};

struct python_problem {
	struct python_requirements requirements, constraints;
	struct pins kept; /* each moves only if there is no solution otherwise */
	bool is_updating; /* or if that lets another package be newer */
	bool wheels_only;
	struct strings installed; /* "NAME==VERSION" in the base, each to be kept if it fits */
};

/* Fails with FAULT_INPUT, and uv's explanation as the detail, if there is no solution. */
MUST_CHECK bool python_solve(struct python_solver *solver, const struct python_problem *problem,
			     struct python_releases *out, struct error *err);
void python_solver_release(struct python_solver *solver);
