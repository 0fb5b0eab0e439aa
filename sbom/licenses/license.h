/* SPDX licence identifiers and expressions (SPDX 2.3, annex D). Nothing here guesses. */
#pragma once

#include "base/memory/vec.h"
#include "base/text/str.h"

/* The identifier that @name spells, in any case, or NULL. Deprecated ones are not known. */
const char *license_id(struct str name);
const char *license_exception_id(struct str name);

/* A valid "LicenseRef-" that keeps as much of @name as it can. */
const char *license_ref(struct arena *arena, struct str name);

/*
 * What a package declares, as a valid expression: itself in canonical spelling if it is one,
 * otherwise a LicenseRef- for the whole text. NULL if the text is blank.
 */
const char *license_expression(struct arena *arena, struct str declared);

/* The licences that @expression names, sorted, without operators or exceptions. It may be NULL. */
struct strings license_terms(struct arena *arena, const char *expression);

/* Appends each "LicenseRef-" in @expression. */
void license_collect_refs(struct arena *arena, const char *expression, struct strings *refs);
