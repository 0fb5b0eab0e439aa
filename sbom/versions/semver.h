/* The order of npm's versions, from item 11 of Semantic Versioning 2.0.0. */
#pragma once

/*
 * Negative, zero or positive. Build metadata and a leading "v" or "=" do not count, and a missing
 * number is zero, so an advisory's "1.2" is 1.2.0. Any two texts have an order.
 */
int semver_compare(const char *a, const char *b);
