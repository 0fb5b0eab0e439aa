/* The order of item 11 of Semantic Versioning 2.0.0 (npm, Cargo, Go), and its near relatives. */
#pragma once

/*
 * Negative, zero or positive. Build metadata and a leading "v" or "=" do not count, and a missing
 * number is zero, so an advisory's "1.2" is 1.2.0. Any two texts have an order.
 */
int semver_compare(const char *a, const char *b);
/* NuGet's: the same, in any case. */
int nuget_version_compare(const char *a, const char *b);
/* Dart's: a build comes after its release, and builds are ordered like prereleases. */
int pub_version_compare(const char *a, const char *b);
/* R's and Haskell's: numbers with any separators, of which the longer list is the newer. */
int numbers_compare(const char *a, const char *b);
