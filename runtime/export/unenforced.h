/* Warnings about limits of the contract that an exported form cannot enforce. */
#pragma once

#include "runtime/export/export.h"

/* A limit is never dropped silently: @enforcers names who is left with each that @form lacks. */
void export_warn_unenforced(const struct export *export, const struct contract *contract,
			    const char *form, const char *const enforcers[LIMIT_COUNT]);
