/* Licences in running text, such as a Debian copyright file that is not machine-readable. */
#pragma once

#include "base/text/str.h"

/* Stands for the terms that a text has besides those that were recognised in it. */
#define LICENSE_UNREAD_TERMS "LicenseRef-other-terms-in-text"

/*
 * The licences that @text names beyond doubt: by a file of /usr/share/common-licenses, by GNU's
 * standard notice, or by a heading. Prose cannot be read in full, so LICENSE_UNREAD_TERMS is
 * always one of the expression's terms. NULL if it names none.
 */
const char *prose_license(struct arena *arena, struct str text);
