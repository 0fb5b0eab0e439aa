/* Choosing versions, with uv, without running any package's code. */
#pragma once

#include "builder/inputs/python/resolve/offer.h"
#include "builder/inputs/python/resolve/uv.h"

struct python_solver {
	struct arena *arena;
	struct python_offer offer;
};

struct python_problem {
	struct python_requirements requirements, constraints;
	struct python_givens givens; /* what comes from no index; they are not in the result */
	struct pins kept;	     /* each moves only if there is no solution otherwise */
	bool is_updating;	     /* or if that lets another package be newer */
	bool wheels_only;
	struct strings installed; /* "NAME==VERSION" in the base, each to be kept if it fits */
};

/* Fails with FAULT_INPUT, and uv's explanation as the detail, if there is no solution. */
MUST_CHECK bool python_solve(struct python_solver *solver, const struct python_problem *problem,
			     struct python_releases *out, struct error *err);
