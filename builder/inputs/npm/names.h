/* Package names, and the places in node_modules where packages lie. */
#pragma once

#include "base/memory/map.h"

/* "name" or "@scope/name", which is then safe in a path, a URL and a list of words. */
bool npm_is_name(struct str text);
bool npm_is_version(const char *text);
/* "packages/a": where a workspace lies beneath the prefix. */
bool npm_is_workspace(const char *text);
/* "node_modules/a/node_modules/@scope/b", or the same in a workspace: where a package lies. */
bool npm_is_location(const char *text);
/* The name that the package at @location is imported by, which an alias makes another's. */
const char *npm_location_name(const char *location);
/* The location of the package that holds it; "" for the project itself. */
const char *npm_location_parent(struct arena *arena, const char *location);
/* What Node finds for @name from the package at @from, among @locations. NULL if nothing. */
void *npm_locate(const struct map *locations, const char *from, const char *name);
