/* Composer's version order, which is PHP's version_compare(). */
#pragma once

/* Negative, zero or positive. A leading "v" does not count. */
int composer_version_compare(const char *a, const char *b);
