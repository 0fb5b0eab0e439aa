/* RPM's order of [EPOCH:]VERSION[-RELEASE]. */
#pragma once

/* Negative, zero or positive. A missing epoch is zero. */
int rpm_version_compare(const char *a, const char *b);
