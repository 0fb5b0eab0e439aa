/* The version order of Alpine's apk-tools 3. */
#pragma once

/* Negative, zero or positive. A version is read as far as it is well formed. */
int apk_version_compare(const char *a, const char *b);
