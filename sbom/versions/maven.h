/* Maven's version order, as its ComparableVersion has it since 3.8.7. */
#pragma once

/* Negative, zero or positive. Like Maven's own, it is not transitive for some odd versions. */
int maven_version_compare(const char *a, const char *b);
