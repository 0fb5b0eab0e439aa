/* A virtual environment (PEP 405), made without running its interpreter. */
#pragma once

#include "builder/inputs/python/target.h"

struct venv {
	const struct python_target *target;
	const char *prefix;
	const char *bin, *python, *site_packages;
	bool existed;	 /* in the base */
	bool is_virtual; /* or else the prefix is the interpreter's own */
};

/* Its paths, and whether @tree has it for this interpreter already. */
struct venv venv_locate(struct arena *arena, const struct tree *tree,
			const struct python_target *target, const char *prefix);

/* Adds an empty one to @tree, if need be. Fails with FAULT_INPUT if @prefix has another Python. */
MUST_CHECK bool venv_create(struct arena *arena, const struct store *store, struct tree *tree,
			    const struct python_target *target, const char *prefix,
			    struct venv *out, struct error *err);
