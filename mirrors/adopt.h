/* Finding the mirrors that this machine's own apt, pip and npm use. */
#pragma once

#include "mirrors/mirrors.h"

/* Fills in @mirror, whose name is set. False if the machine has no such mirror. */
bool adopt_mirror(struct arena *arena, variable_lookup *variable, struct mirror *mirror);
