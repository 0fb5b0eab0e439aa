/* How conda spells packages, files and platforms. */
#pragma once

#include "builder/lock/lock.h"

/* "linux-64" */
const char *conda_subdir(const struct platform *platform);

/* SUBDIR/NAME-VERSION-BUILD.conda, or .tar.bz2 */
struct conda_file_name {
	const char *subdir, *name, *version, *build;
	const char *file; /* without the subdir */
};

/* Fails with FAULT_INPUT unless @path is exactly that. */
MUST_CHECK bool conda_file_name_parse(struct arena *arena, const char *path,
				      struct conda_file_name *out, struct error *err);

/* A spec names a package and may narrow it: "python=3.9", "numpy >=2,<3", "blas * mkl". */
const char *conda_spec_name(struct arena *arena, const char *spec);
/* Fails with FAULT_INPUT on what the solver would take for a flag, a file, a URL or a channel. */
MUST_CHECK bool conda_spec_check(const char *spec, struct error *err);

/* The minor version of a Python 3, or zero for another or none. */
unsigned conda_python_minor(const struct pin *python);
