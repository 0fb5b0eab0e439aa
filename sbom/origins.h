/* The record of who put each path in an image: { ORIGIN: { FOLDER: [NAME, …] } }. */
#pragma once

#include "base/json/json.h"
#include "base/memory/map.h"
#include "oci/tree/tree.h"

/* @entries come from tree_list(), and must outlive the result. */
cJSON *origins_document(const struct entries *entries);

/* Maps each path to its origin. */
void origins_parse(struct arena *arena, const cJSON *document, struct map *out);
