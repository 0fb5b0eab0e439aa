/* The two files in which Maven describes a library inside its jar. */
#pragma once

#include "base/text/str.h"

/* A value of pom.properties, or NULL. */
const char *pom_property(struct arena *arena, struct str text, const char *key);
/* The licences of a pom.xml, as an expression. NULL if malformed or left to a parent. */
const char *pom_license(struct arena *arena, struct str text);
