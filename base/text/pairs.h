/* Lists of "key=value": annotations, labels, environments and the attributes of pins. */
#pragma once

#include "base/json/json.h"

/* NULL if there is no such key. */
const char *pairs_get(const struct strings *pairs, const char *key);
/* Replaces the pair that has the same key, or else appends. */
void pairs_set(struct arena *arena, struct strings *pairs, const char *pair);
cJSON *pairs_to_json(const struct strings *pairs); /* NULL if there are none */
void pairs_from_json(struct arena *arena, const cJSON *object, struct strings *out);
