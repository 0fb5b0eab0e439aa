#include "base/memory/map.h"

#include <sys/auxv.h>

/* Another in each process, so that input cannot be made to collide. */
static uint64_t seed;

__attribute__((constructor)) static void choose_seed(void)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes an address here
	memcpy(&seed, (const void *)getauxval(AT_RANDOM), sizeof(seed));
}

static uint32_t hash_key(struct str key)
{
	const uint64_t odd = 0x9e3779b97f4a7c15;
	uint64_t hash = seed ^ key.len;

	for (size_t at = 0; at < key.len; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		if (key.len - at >= sizeof(word))
			memcpy(&word, key.ptr + at, sizeof(word));
		else if (at)
			memcpy(&word, key.ptr + key.len - sizeof(word), sizeof(word));
		else
			memcpy(&word, key.ptr, key.len);
		__uint128_t product = (__uint128_t)(hash ^ word) * odd;

		hash = (uint64_t)product ^ (uint64_t)(product >> 64);
	}
	return (uint32_t)hash;
}

static struct map_slot *find_slot(const struct map *map, struct str key, uint32_t hash)
{
	for (size_t at = hash;; at++) {
		struct map_slot *slot = &map->slots[at & (map->cap - 1)];

		if (!slot->key ||
		    (slot->hash == hash && str_eq((struct str){ slot->key, slot->len }, key)))
			return slot;
	}
}

static void grow(struct arena *arena, struct map *map)
{
	struct map grown = { .cap = map->cap ? map->cap * 4 : 16 };

	grown.slots = arena_array(arena, struct map_slot, grown.cap);
	for (size_t i = 0; i < map->cap; i++) {
		const struct map_slot *slot = &map->slots[i];

		if (!slot->value)
			continue;
		*find_slot(&grown, (struct str){ slot->key, slot->len }, slot->hash) = *slot;
		grown.used++;
	}
	*map = grown;
}

void *map_get_str(const struct map *map, struct str key)
{
	return map->cap ? find_slot(map, key, hash_key(key))->value : NULL;
}

void *map_get(const struct map *map, const char *key)
{
	return map_get_str(map, str_from(key));
}

void *map_swap(struct arena *arena, struct map *map, struct str key, const void *value)
{
	if (map->used * 3 >= map->cap * 2)
		grow(arena, map);
	const uint32_t hash = hash_key(key);
	struct map_slot *slot = find_slot(map, key, hash);
	void *old = slot->value;

	if (!slot->key)
		map->used++;
	*slot = (struct map_slot){
		.key = key.ptr ?: "", .len = key.len, .hash = hash, .value = (void *)value
	};
	return old;
}

void map_put_str(struct arena *arena, struct map *map, struct str key, const void *value)
{
	map_swap(arena, map, key, value);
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

struct map map_copy(struct arena *arena, const struct map *map)
{
	struct map copy = *map;

	copy.slots = arena_copy(arena, map->slots, map->cap * sizeof(*map->slots));
	return copy;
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
