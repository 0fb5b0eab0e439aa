/* Files that a user names: reading one with a helpful error, and replacing one safely. */
#pragma once

#include "base/io/file.h"

/* As file_read(), but a path that names no file is FAULT_INPUT. */
MUST_CHECK bool file_read_input(struct arena *arena, const char *path, uint64_t max_size,
				struct str *out, struct error *err);
/* Replaces @path atomically and durably. */
MUST_CHECK bool file_replace(const char *path, struct str content, struct error *err);
