/* What a tree provides to the packages that go on top of it, whoever put it there. */
#pragma once

#include "oci/image/platform.h"
#include "sbom/distribution.h"

/*
 * The releases that pinned packages will provide once they are installed, such as "3.11.2".
 * Locking goes by these, so that it need install nothing. Each may be NULL.
 */
struct promises {
	const char *python, *node, *glibc;
};

enum c_library {
	LIBC_NONE,
	LIBC_GLIBC,
	LIBC_MUSL
};

struct provided {
	struct linux_distribution distribution;
	enum c_library libc;
	unsigned glibc_minor; /* 36 for glibc 2.36 */

	const char *python;	    /* the path of CPython 3, or NULL */
	const char *python_version; /* "3.11.2" */
	unsigned python_minor;

	const char *node_version; /* or NULL */
};

MUST_CHECK bool provides_ask(struct arena *arena, const struct tree *tree,
			     const struct store *store, const struct platform *platform,
			     const struct promises *promises, struct provided *out,
			     struct error *err);

/* The shared library @name in the folders where a loader looks by default, or NULL. */
const struct tree_entry *provided_library(const struct tree *tree, const struct platform *platform,
					  const char *name);
