/* Licences from Debian's copyright files, machine-readable (copyright-format 1.0) or not. */
#pragma once

#include "base/text/str.h"

/*
 * All the licences that the file declares, as one SPDX expression. A name without an exact SPDX
 * equal becomes a LicenseRef-. A file in free form is read by prose_license(). NULL if it names
 * none.
 */
const char *copyright_license(struct arena *arena, struct str text);
