/* Signs of packages that no finder reads. Each becomes a gap. */
#pragma once

#include "sbom/packages/search/search.h"

/* Call it after the finders. */
void search_note_unsupported(struct package_search *search);
