/* The image's interpreter and C library: what markers and wheel tags are matched against. */
#pragma once

#include "builder/lock/lock.h"
#include "oci/tree/content.h"

struct python_target {
	const struct platform *platform;
	const char *executable; /* in the image */
	const char *version;	/* "3.11.2" */
	const char *series;	/* "3.11" */
	unsigned minor;
	unsigned glibc_minor; /* 36 for glibc 2.36; zero without glibc */
	bool has_musl;
};

/*
 * Goes by the lock's Debian pins and by @tree, which may hold just the base image.
 * Fails with FAULT_INPUT if neither has a CPython 3.
 */
MUST_CHECK bool python_target_find(struct arena *arena, const struct store *store,
				   const struct tree *tree, const struct lock *lock,
				   const struct platform *platform, struct python_target *out,
				   struct error *err);

/* Appends a line for each version that a resolution takes from the lock's Debian pins. */
void python_target_request(struct arena *arena, const struct lock *lock, struct strings *lines);

/* "Python 3.11.2 on linux/amd64 with glibc 2.36" */
const char *python_target_text(struct arena *arena, const struct python_target *target);

/* The shared library @name in the folders where a loader looks by default, or NULL. */
const struct tree_entry *python_target_library(const struct python_target *target,
					       const struct tree *tree, const char *name);
