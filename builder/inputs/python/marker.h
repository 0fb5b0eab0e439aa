/* Environment markers (PEP 508, with the sets of PEP 751), evaluated for the image. */
#pragma once

#include "builder/inputs/python/target.h"

struct marker_scope {
	const struct python_target *target;
	struct strings extras, groups; /* the active ones, normalised */
};

/* Fails with FAULT_INPUT if @marker is malformed or names an unknown variable. */
MUST_CHECK bool python_marker_check(const char *marker, struct error *err);

/* A NULL @marker holds; a malformed one does not. */
bool python_marker_holds(const char *marker, const struct marker_scope *scope);
