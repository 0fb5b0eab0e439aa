/* Finding the mirrors that this machine's own apt, pip, npm and conda use, and how they reach them.
 */
#pragma once

#include "mirrors/mirrors.h"

/* The names that can be adopted, then NULL. */
const char *adoptable_name(size_t index);

/*
 * Fills in @mirror, whose name is set. False if the machine has no such mirror. No credential is
 * adopted: one in a URL is dropped.
 */
bool adopt_mirror(struct arena *arena, variable_lookup *lookup, struct mirror *mirror);

/* Fills in what @mirror's route leaves open from the variables that all tools honour. */
void adopt_route(variable_lookup *lookup, struct mirror *mirror);
