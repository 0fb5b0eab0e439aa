/* Taking package files' names apart. */
#pragma once

#include "base/text/str.h"

/* Cuts what follows the last @separator off @rest. Without one, nothing is cut. */
struct str take_last_field(struct str *rest, char separator);
/* Sets @stem to the last component of @path less @suffix; false if it has another suffix. */
bool file_stem(const char *path, const char *suffix, struct str *stem);
/* Splits "NAME-VERSION-RELEASE", in which only the name may hold hyphens, after the name. */
bool split_name_version_release(struct str text, struct str *name, struct str *version);
