/* Debian's version order, from section 5.6.12 of its policy manual. */
#pragma once

/* Negative, zero or positive, as dpkg --compare-versions has it. */
int deb_version_compare(const char *a, const char *b);
