/* Paths as text. Nothing here touches the disk. */
#pragma once

#include "base/error.h"
#include "base/text/str.h"

#define PATH_MAX_DEPTH 512 /* components, so that a walk of any tree may recurse */

/* @name alone if it is absolute. */
char *path_join(struct arena *arena, const char *folder, const char *name);
/* "." for a bare name. */
char *path_parent(struct arena *arena, const char *path);
const char *path_name(const char *path);
/* True for @folder itself and for anything beneath it. */
bool path_is_within(const char *path, const char *folder);

/*
 * Gives the form "/a/b": one leading slash, no empty or "." component; the root is "/".
 * Fails with FAULT_INPUT on "..", past PATH_MAX_DEPTH, or on what Linux could not hold.
 */
MUST_CHECK bool path_normalize(struct arena *arena, const char *path, const char **out,
			       struct error *err);
/* Drops each "." and each "NAME/..". What is left may be relative, and may begin with "..". */
const char *path_tidy(struct arena *arena, const char *path);
/* @path as seen from the absolute @folder, with "." and ".." worked out and no final slash. */
const char *path_resolve(struct arena *arena, const char *folder, const char *path);
/* The way from @folder to @path, both absolute and tidy: "../b/c". */
const char *path_relative(struct arena *arena, const char *folder, const char *path);
/* Fails where path_normalize() would. */
MUST_CHECK bool path_check(const char *path, struct error *err);

/* Shell patterns, matched a component at a time, in which "**" spans any number of them. */
bool path_matches(const char *pattern, const char *path);
/*
 * A line of an "exclude" list as such a pattern, for paths with a leading slash. As in .gitignore,
 * one without a slash matches a name at any depth.
 */
const char *path_exclusion(struct arena *arena, const char *line);
