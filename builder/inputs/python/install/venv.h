/* A virtual environment (PEP 405), made without running its interpreter. */
#pragma once

#include "builder/inputs/python/target.h"

struct venv {
	const struct python_target *target;
	const char *prefix;
	const char *bin, *python, *site_packages;
};

/* Adds an empty one to @tree. Fails with FAULT_INPUT if @prefix has a Python already. */
MUST_CHECK bool venv_create(struct arena *arena, const struct store *store, struct tree *tree,
			    const struct python_target *target, const char *prefix,
			    struct venv *out, struct error *err);
