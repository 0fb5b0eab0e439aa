/* Changing the operator's mirrors file, keeping its comments and layout. */
#pragma once

#include "mirrors/mirrors.h"

struct mirror_addition {
	const char *name;
	struct strings urls, hosts, replaces;
	const char *keyring;	 /* or NULL */
	struct strings settings; /* "key=value": further keys of a new mirror */
	bool may_update;	 /* a mirror of that name gets what it lacks of the three lists */
};

/*
 * Appends a mirror to the file, creating it if need be. Paths are taken from the current folder.
 * Nothing is written unless the result loads.
 */
MUST_CHECK bool mirrors_file_add(const char *path, const struct mirror_addition *addition,
				 struct error *err);
