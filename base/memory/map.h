/*
 * A hash map from bytes to pointers, in an arena. A zeroed one is empty.
 * Keys are borrowed. Slots come in no useful order, so sort before emitting anything.
 */
#pragma once

#include "base/text/str.h"

struct map_slot {
	const char *key;
	uint32_t len, hash; /* which spares most lookups a look at other keys */
	void *value;	    /* NULL in a free or erased slot */
};

struct map {
	struct map_slot *slots;
	size_t used, cap;
};

void *map_get(const struct map *map, const char *key);
void *map_get_str(const struct map *map, struct str key);
/* A NULL @value erases the key. */
void map_put(struct arena *arena, struct map *map, const char *key, const void *value);
void map_put_str(struct arena *arena, struct map *map, struct str key, const void *value);
/* The same, and returns the value that was there. */
void *map_swap(struct arena *arena, struct map *map, struct str key, const void *value);
/* For a map used as a set: true if @key is new. */
bool map_add(struct arena *arena, struct map *map, const char *key);
/* A map of its own, with the same keys and values. */
struct map map_copy(struct arena *arena, const struct map *map);
/* Yields each value once, then NULL. Start with *@cursor at zero. */
void *map_next(const struct map *map, size_t *cursor);
