#include "base/memory/map.h"

#include <sys/auxv.h>

/* Seeded for each process, so that input cannot be made to collide. */
static uint64_t hash_key(struct str key)
{
	const uint64_t odd = 0x9e3779b97f4a7c15;
	uint64_t hash;

	// NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes an address here
	memcpy(&hash, (const void *)getauxval(AT_RANDOM), sizeof(hash));
	hash ^= key.len;
	for (size_t at = 0; at < key.len; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		if (key.len - at >= sizeof(word))
			memcpy(&word, key.ptr + at, sizeof(word));
		else
			memcpy(&word, key.ptr + at, key.len - at);
		__uint128_t product = (__uint128_t)(hash ^ word) * odd;

		hash = (uint64_t)product ^ (uint64_t)(product >> 64);
	}
	return hash;
}

static struct map_slot *find_slot(const struct map *map, struct str key)
{
	for (size_t at = hash_key(key);; at++) {
		struct map_slot *slot = &map->slots[at & (map->cap - 1)];

		if (!slot->key.ptr || str_eq(slot->key, key))
			return slot;
	}
}

static void grow(struct arena *arena, struct map *map)
{
	struct map grown = { .cap = map->cap ? map->cap * 4 : 16 };

	grown.slots = arena_array(arena, struct map_slot, grown.cap);
	for (size_t i = 0; i < map->cap; i++) {
		if (!map->slots[i].value)
			continue;
		*find_slot(&grown, map->slots[i].key) = map->slots[i];
		grown.used++;
	}
	*map = grown;
}

void *map_get_str(const struct map *map, struct str key)
{
	return map->cap ? find_slot(map, key)->value : NULL;
}

void *map_get(const struct map *map, const char *key)
{
	return map_get_str(map, str_from(key));
}

void map_put_str(struct arena *arena, struct map *map, struct str key, const void *value)
{
	if (map->used * 3 >= map->cap * 2)
		grow(arena, map);
	struct map_slot *slot = find_slot(map, key);

	if (!slot->key.ptr)
		map->used++;
	*slot = (struct map_slot){ key.ptr ? key : str_from(""), (void *)value };
}

void map_put(struct arena *arena, struct map *map, const char *key, const void *value)
{
	map_put_str(arena, map, str_from(key), value);
}

bool map_add(struct arena *arena, struct map *map, const char *key)
{
	if (map_get(map, key))
		return false;
	map_put(arena, map, key, key);
	return true;
}

void *map_next(const struct map *map, size_t *cursor)
{
	while (*cursor < map->cap) {
		void *value = map->slots[(*cursor)++].value;

		if (value)
			return value;
	}
	return NULL;
}
