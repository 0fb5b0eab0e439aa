/*
 * Hash-based bytecode (PEP 552), compiled in the sandbox by the image's own interpreter.
 *
 * What marshal writes depends on all that its process did before. So each wheel's modules are cut
 * into batches by their sizes alone and each batch gets a fresh process: the bytes are then the
 * same whatever else is installed, cached or running.
 */
#pragma once

#include "builder/inputs/python/install/wheel.h"
#include "builder/state.h"

/* Adds it to the image, from the cache where it can. A module with errors gets none. */
MUST_CHECK bool bytecode_add(struct image_state *state, const struct venv *venv,
			     struct wheels *wheels, struct error *err);
