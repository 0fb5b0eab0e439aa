#pragma once

#include <stdbool.h>

/* True for a whole SHA-1 in lower case. @text may be NULL. */
bool git_is_commit_id(const char *text);
