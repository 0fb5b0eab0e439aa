/* Licences from Debian's machine-readable copyright files (copyright-format 1.0). */
#pragma once

#include "base/text/str.h"

/*
 * All the licences that the file declares, as one SPDX expression. A name without an exact SPDX
 * equal becomes a LicenseRef-. NULL for a file in free form: prose is never guessed at.
 */
const char *copyright_license(struct arena *arena, struct str text);
