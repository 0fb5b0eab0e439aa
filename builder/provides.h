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

	struct promises promises; /* that it was asked with */
};

MUST_CHECK bool provides_ask(struct arena *arena, const struct tree *tree,
			     const struct store *store, const struct platform *platform,
			     const struct promises *promises, struct provided *out,
			     struct error *err);

/* Where to look for an interpreter. What is promised counts as lying in /usr/bin. */
struct program_search {
	const struct tree *tree;
	const struct store *store;
	struct promises promises;
	/* As in PATH. NULL is the way of format 1: two fixed folders, and links are not read. */
	const char *folders;
};

struct provided_program {
	const char *path;    /* NULL if there is none */
	const char *version; /* "3.11.2"; NULL for a Node that does not say */
	const char *headers; /* for Node: the folder above include/node, or NULL */
	unsigned minor;	     /* for Python */
};

/* The CPython 3 at @named or, if that is NULL, the first; never a virtual environment's link. */
MUST_CHECK bool provided_python(struct arena *arena, const struct program_search *search,
				const char *named, struct provided_program *out, struct error *err);
MUST_CHECK bool provided_node(struct arena *arena, const struct program_search *search,
			      struct provided_program *out, struct error *err);

/* The shared library @name in the folders where a loader looks by default, or NULL. */
const struct tree_entry *provided_library(const struct tree *tree, const struct platform *platform,
					  const char *name);
