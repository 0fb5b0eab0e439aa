/* Where a repository's submodules come from, by its .gitmodules file. */
#pragma once

#include "base/text/str.h"

/* The url of the submodule at @path, or NULL. */
const char *git_modules_url(struct arena *arena, struct str gitmodules, const char *path);

/*
 * The repository that the relative @url names, seen from @parent on the same mirror. NULL if @url
 * is not relative or climbs out of the mirror: a repository cannot approve a host.
 */
const char *git_modules_sibling(struct arena *arena, const char *parent, const char *url);
