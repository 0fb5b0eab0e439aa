/* Filling a virtual environment with wheels. */
#pragma once

#include "builder/inputs/python/install/wheel.h"
#include "builder/state.h"

/* One for each pin, largest first, so that no long task starts last. */
struct wheels wheels_of_pins(struct arena *arena, const struct pins *pins);

/* Downloads and installs each in parallel. Those from sdists must have been built. */
MUST_CHECK bool wheels_install(const struct build_context *ctx, const struct venv *venv,
			       struct wheels *wheels, struct error *err);

/*
 * Adds their files to @tree. Of two packages' different files at one path, the first stays, with
 * a warning, if no program can depend on that. Otherwise it fails with FAULT_INPUT, naming both,
 * unless the path matches one of the patterns in @removed.
 */
MUST_CHECK bool wheels_add_files(const struct build_context *ctx, const struct venv *venv,
				 struct wheels *wheels, const struct strings *removed,
				 struct tree *tree, struct error *err);
