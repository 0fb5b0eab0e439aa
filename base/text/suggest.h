/* "Did you mean": the known names nearest to one that was not found. */
#pragma once

#include "base/memory/vec.h"

/* Up to three near names as `"a", "b" or "c"`, nearest first, or NULL if none is near. */
const char *suggest(struct arena *arena, const char *typed, const struct strings *known);
/* The same for a missing file, among those of its type in its folder. */
const char *suggest_file(struct arena *arena, const char *path);
