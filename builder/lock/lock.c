#include "builder/lock/lock.h"

#include "base/text/pairs.h"

const char *pin_get(const struct pin *pin, const char *key)
{
	return pairs_get(&pin->attributes, key);
}

void pin_set(struct arena *arena, struct pin *pin, const char *key, const char *value)
{
	if (value && *value)
		pairs_set(arena, &pin->attributes, arena_printf(arena, "%s=%s", key, value));
}

bool pin_is_fetched(const struct pin *pin)
{
	return *pin->mirror || pin->url;
}

bool pin_is_recorded(const struct pin *pin)
{
	return pin->url || streq(pin->ecosystem, RECORDING);
}

const struct lock *lock_of_stage(struct arena *arena, const struct lock *lock, const char *stage)
{
	struct lock *own = arena_new(arena, struct lock);

	*own = (struct lock){ .format = lock->format,
			      .epoch = lock->epoch,
			      .platforms = lock->platforms,
			      .folder = lock->folder };
	vec_each (request, &lock->requests)
		if (streq(request->stage, stage))
			vec_push(arena, &own->requests, *request);
	vec_each (pin, &lock->pins)
		if (streq(pin->stage, stage))
			vec_push(arena, &own->pins, *pin);
	return own;
}

struct pins lock_select(struct arena *arena, const struct lock *lock, const char *ecosystem,
			const struct platform *platform)
{
	struct pins selected = { 0 };

	vec_each (pin, &lock->pins)
		if (streq(pin->ecosystem, ecosystem) && !pin->url &&
		    (!platform || platforms_contain(&pin->platforms, platform)))
			vec_push(arena, &selected, *pin);
	return selected;
}

const struct pin *pins_find(const struct pins *pins, const char *name)
{
	vec_each (pin, pins)
		if (streq(pin->name, name))
			return pin;
	return NULL;
}

const struct request *lock_request(const struct lock *lock, const char *key)
{
	vec_each (request, &lock->requests)
		if (streq(request->key, key))
			return request;
	return NULL;
}

static int compare_attributes(const struct strings *a, const struct strings *b)
{
	for (size_t i = 0; i < a->len && i < b->len; i++)
		if (!streq(a->items[i], b->items[i]))
			return strcmp(a->items[i], b->items[i]);
	return COMPARE(a->len, b->len);
}

static int compare_pins(const void *left, const void *right)
{
	const struct pin *a = left, *b = right;
	const char *const texts[][2] = { { a->stage ?: "", b->stage ?: "" },
					 { a->ecosystem, b->ecosystem },
					 { a->name, b->name },
					 { a->version, b->version },
					 { a->path, b->path },
					 { a->url ?: "", b->url ?: "" },
					 { a->mirror, b->mirror } };

	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		if (!streq(texts[i][0], texts[i][1]))
			return strcmp(texts[i][0], texts[i][1]);
	return memcmp(&a->file, &b->file, sizeof(a->file))
		       ?: compare_attributes(&a->attributes, &b->attributes);
}

static int compare_requests(const void *left, const void *right)
{
	const struct request *a = left, *b = right;

	return strcmp(a->stage ?: "", b->stage ?: "") ?: strcmp(a->key, b->key);
}

void lock_settle(struct arena *arena, struct lock *lock)
{
	struct pins merged = { 0 };

	vec_sort(&lock->requests, compare_requests);
	vec_each (pin, &lock->pins)
		strings_sort_unique(&pin->attributes);
	vec_sort(&lock->pins, compare_pins);
	vec_each (pin, &lock->pins) {
		if (!merged.len || compare_pins(&merged.items[merged.len - 1], pin)) {
			vec_push(arena, &merged, *pin);
			merged.items[merged.len - 1].platforms = (struct platforms){ 0 };
		}
		vec_each (platform, &pin->platforms)
			platforms_add(arena, &merged.items[merged.len - 1].platforms, *platform);
	}
	lock->pins = merged;
}
