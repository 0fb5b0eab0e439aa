/* The identifiers of the SPDX License List, sorted without regard to case. */
#pragma once

#include "base/text/str.h"

#define SPDX_LIST_VERSION "3.28"

extern const char *const spdx_licenses[], *const spdx_exceptions[];
extern const size_t spdx_license_count, spdx_exception_count;

/* The identifier that @name spells, in any case, or NULL. Deprecated ones are not known. */
const char *license_id(struct str name);
const char *license_exception_id(struct str name);
