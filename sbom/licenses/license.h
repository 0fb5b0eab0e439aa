/* SPDX licence identifiers and expressions (SPDX 2.3, annex D). Nothing here guesses. */
#pragma once

#include "base/memory/vec.h"
#include "sbom/licenses/list.h"

#define LICENSE_REF "LicenseRef-"
#define LICENSE_REF_MAX_LEN 160

/* A valid "LicenseRef-" that keeps as much of @name as it can. */
const char *license_ref(struct arena *arena, struct str name);

/*
 * What a package declares, as a valid expression: itself in canonical spelling if it is one,
 * or else what its words or its address name ("GPLv2+ and ASL 2.0"). What names no one licence
 * becomes a LicenseRef-. NULL if the text is blank.
 */
const char *license_expression(struct arena *arena, struct str declared);
/* For metadata that gives both, as Maven's does. Either may be NULL. */
const char *license_of_name_or_url(struct arena *arena, const char *name, const char *url);

/* Valid expressions, sorted and each once, joined by "AND" or "OR". NULL if there are none. */
const char *license_join(struct arena *arena, const struct strings *expressions, const char *joint);
/* @expression, in brackets if an AND beside it would change its meaning. */
const char *license_grouped(struct arena *arena, const char *expression);

/* The licences that @expression names, sorted, without operators or exceptions. It may be NULL. */
struct strings license_terms(struct arena *arena, const char *expression);
