/* The record of who put each path in an image: { ORIGIN: { FOLDER: [NAME, …] } }. */
#pragma once

#include "base/json/json.h"
#include "base/memory/map.h"
#include "oci/tree/tree.h"

/* As compact JSON. @entries come from tree_list(). */
struct str origins_print(struct arena *arena, const struct entries *entries);

/* Maps each path to its origin. */
void origins_parse(struct arena *arena, const cJSON *document, struct map *out);
