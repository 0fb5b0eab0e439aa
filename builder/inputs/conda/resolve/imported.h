/* What a lockfile lists, whatever its format. */
#pragma once

#include "builder/inputs/conda/names.h"

/* One package file, as a lockfile or the solver names it. */
struct conda_file {
	struct conda_file_name name;
	const char *path;     /* beneath the channel */
	const char *channel;  /* the last part of its URL */
	struct digest sha256; /* unset if it is not given */
	const char *md5;      /* in lower-case hex, or NULL */
	const char *subdir;   /* that it is listed for; NULL in a list that names none */
};

struct conda_files {
	VEC_OF(struct conda_file);
};

struct conda_import {
	bool is_explicit; /* it names files, and nothing is solved */
	struct conda_files files;
	struct strings specs;
	struct strings channels;  /* that it names */
	struct strings variables; /* "NAME=value" */
	struct strings from_pypi; /* what it lists for pip */

	const char *path;     /* real, on the host; NULL without a lockfile */
	struct digest digest; /* of the file's bytes */
};

/* @url ends in CHANNEL/SUBDIR/FILE. Either hash may be NULL. */
MUST_CHECK bool conda_file_parse(struct arena *arena, const char *url, const char *sha256,
				 const char *md5, struct conda_file *out, struct error *err);

/* Each fails with FAULT_INPUT past the limit on packages. A spec may be CHANNEL::SPEC. */
MUST_CHECK bool conda_import_add_file(struct arena *arena, const struct conda_file *file,
				      struct conda_import *out, struct error *err);
MUST_CHECK bool conda_import_add_spec(struct arena *arena, struct str spec,
				      struct conda_import *out, struct error *err);
MUST_CHECK bool conda_import_add_pypi(struct arena *arena, const char *name,
				      struct conda_import *out, struct error *err);
