/* Python's version order and version specifiers (PEP 440). */
#pragma once

#include <stdbool.h>

/* Negative, zero or positive. Text that is no version sorts bytewise before all that is. */
int pep440_compare(const char *a, const char *b);
bool pep440_is_valid(const char *version);

/*
 * Whether @version meets every clause of @specifiers, such as ">=1.2, !=1.3.*". Pre-releases
 * count like other versions. False if either is malformed.
 */
bool pep440_satisfies(const char *version, const char *specifiers);
