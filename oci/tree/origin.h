/*
 * Who put a file in an image. docs/architecture.md lists the kinds.
 *
 * There is one of each origin for as long as the process lives, so pointers compare and need no
 * copying. NULL stands for none. All functions are thread-safe.
 */
#pragma once

#include "base/text/str.h"

enum origin_kind {
	ORIGIN_NONE,
	ORIGIN_PACKAGE,
	ORIGIN_BASE,
	ORIGIN_DPKG,
	ORIGIN_SCRIPTS,
	ORIGIN_CONDA,  /* a conda environment's own files, and what its scripts wrote */
	ORIGIN_PYTHON, /* a virtual environment's own files */
	ORIGIN_NODE,   /* the project around node_modules, and what install scripts wrote */
	ORIGIN_DOWNLOAD,
	ORIGIN_GIT,
	ORIGIN_RUN,
	ORIGIN_FILE,
	ORIGIN_USER,
	ORIGIN_IMAGE,
	ORIGIN_CONTRACT,
	ORIGIN_LAYER, /* of a finished image, by its number from 1 */
};

struct origin {
	enum origin_kind kind;
	const char *prefix; /* the kind as a word; for a package, its type */
	const char *name;
	const char *text; /* "PREFIX:NAME", as evidence and messages have it */
};

/* For any kind but a package. */
const struct origin *origin_of(enum origin_kind kind, const char *name) NEVER_NULL;
const struct origin *origin_of_package(const char *type, const char *name) NEVER_NULL;
/* NULL if @text is NULL or empty. A prefix that is no other kind's is a package type. */
const struct origin *origin_parse(const char *text);

/* These take NULL. */
enum origin_kind origin_kind(const struct origin *origin);
const char *origin_text(const struct origin *origin);		    /* NULL for none */
int origin_compare(const struct origin *a, const struct origin *b); /* by text */
/* True for a file of a package of that type. */
bool origin_is_package(const struct origin *origin, const char *type);
