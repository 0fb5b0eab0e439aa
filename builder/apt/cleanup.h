/* What package scripts leave that must not ship: clocks, the host's identity and secrets. */
#pragma once

#include "builder/assembly.h"

MUST_CHECK bool cleanup_after_scripts(struct assembly *assembly, struct error *err);

/* Sets each entry's date in a Java key store of certificates. False if it is not one. */
bool keystore_set_dates(struct arena *arena, struct str keystore, int64_t seconds, struct str *out);
