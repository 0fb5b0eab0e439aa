/* From the names that people give a licence to its SPDX identifier, where only one can be meant. */
#pragma once

#include "sbom/licenses/words.h"

/*
 * One licence, with any "+" or "WITH" exception: "Apache License, Version 2.0", "GPLv2+",
 * "ASL 2.0". NULL for a name that leaves a choice, such as "BSD" or "LGPL".
 */
const char *license_spelled(struct arena *arena, struct str name);
/* The same, for the result of license_words(). */
const char *license_of_words(struct arena *arena, struct str words);
/* The identifiers that are @words and a version: every "GPL-…" for "gpl". */
struct strings license_versions(struct arena *arena, struct str words);
