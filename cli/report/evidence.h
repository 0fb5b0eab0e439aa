/* What an image's evidence claims, as tables. None of it is verified here. */
#pragma once

#include "audit/snapshot.h"
#include "cli/report/table.h"

struct table evidence_table(struct arena *arena, const struct snapshot *image);
/* It has no rows unless imgbuild wrote the provenance. */
struct table provenance_table(struct arena *arena, const struct snapshot *image);
