/* A working repository's index, as gitformat-index(5) has it. */
#pragma once

#include "base/text/str.h"

/*
 * Clears the times, inodes and owners that it remembers, so that git looks at each file again.
 * False if @index is not of version 2 or 3.
 */
bool git_index_reset(struct arena *arena, struct str index, struct str *out);
