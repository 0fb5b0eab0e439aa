/* The addresses at which licences are published, which Maven and npm accept in place of a name. */
#pragma once

#include "base/text/str.h"

/* NULL unless @url is a steward's own page for exactly one licence. */
const char *license_at_url(struct arena *arena, struct str url);
