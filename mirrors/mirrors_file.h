/* The operator's mirrors file. docs/mirrors.md describes it. */
#pragma once

#include "mirrors/mirrors.h"

struct mirrors_file {
	struct mirror shared; /* what the top-level keys set for every mirror */
	struct mirror_list mirrors;
};

/* The settings of a mirror about which nothing is said. */
struct mirror mirror_defaults(void);
/* A mirror called @name, starting from the settings in @shared. */
struct mirror *mirror_new(struct arena *arena, const struct mirror *shared, const char *name);

MUST_CHECK bool mirrors_file_load(struct arena *arena, const char *path, struct mirrors_file *out,
				  struct error *err);

struct mirror_addition {
	const char *name;
	struct strings urls, hosts;
	const char *keyring; /* or NULL */
};

/*
 * Appends a mirror to the file, creating it if need be and keeping its comments. Paths are taken
 * from the current folder. Nothing is written unless the result loads.
 */
MUST_CHECK bool mirrors_file_add(const char *path, const struct mirror_addition *addition,
				 struct error *err);
