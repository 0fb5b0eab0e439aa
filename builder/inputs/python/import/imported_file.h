/* The local files that [python] reads: a lockfile, and those that it includes. */
#pragma once

#include "builder/sources.h"

struct imported_file {
	const char *path;      /* real, on the host */
	struct digest saved;   /* of its bytes */
	struct digest decoded; /* of its text, which no editor's line ends change */
};

struct imported_files {
	VEC_OF(struct imported_file);
	struct local_root root; /* of the recipe that names the first */
};

/* Reads the file that the string @name names, and adds it to @imported. */
MUST_CHECK bool python_import_file(struct arena *arena, const struct toml *name,
				   struct imported_files *imported, struct str *text,
				   struct error *err);
