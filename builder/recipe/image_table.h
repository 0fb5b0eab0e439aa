/* The [image] table. */
#pragma once

#include "builder/inputs/image.h"

/* Only the last stage's describes the whole @plan; for any other, @plan is NULL. */
MUST_CHECK bool image_table_parse(struct arena *arena, const struct toml *table, struct plan *plan,
				  struct image_settings *out, struct error *err);
