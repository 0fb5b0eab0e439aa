#include "base/memory/vec.h"

#include "base/memory/buf.h"

#include <string.h>
#include <sys/param.h>

static void *grow(struct arena *arena, void *items, size_t len, size_t cap, size_t item_size)
{
	void *grown = arena_alloc(arena, cap * item_size);

	return len ? memcpy(grown, items, len * item_size) : grown;
}

void *vec_make_room(struct arena *arena, void *items, size_t len, size_t *cap, size_t item_size)
{
	if (len < *cap)
		return items;
	*cap = len ? len * 2 : 4;
	return grow(arena, items, len, *cap, item_size);
}

void *vec_make_room_for(struct arena *arena, void *items, size_t len, size_t *cap, size_t item_size,
			size_t more)
{
	if (len + more <= *cap || !more)
		return items;
	*cap = len + MAX(more, len);
	return grow(arena, items, len, *cap, item_size);
}

void vec_sort_items(void *items, size_t len, size_t item_size,
		    int (*compare)(const void *, const void *))
{
	const char *item = items;

	/* Long lists mostly come from others that were sorted. */
	for (size_t i = 1; i < len; i++, item += item_size) {
		if (compare(item, item + item_size) > 0) {
			qsort(items, len, item_size, compare);
			return;
		}
	}
}

void strings_push(struct arena *arena, struct strings *list, const char *text)
{
	vec_push(arena, list, text);
}

void strings_pushf(struct arena *arena, struct strings *list, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	strings_push(arena, list, arena_vprintf(arena, fmt, args));
	va_end(args);
}

void strings_extend(struct arena *arena, struct strings *list, const struct strings *more)
{
	vec_each (text, more)
		strings_push(arena, list, *text);
}

bool strings_contain(const struct strings *list, const char *text)
{
	vec_each (item, list)
		if (streq(*item, text))
			return true;
	return false;
}

bool strings_equal(const struct strings *a, const struct strings *b)
{
	if (a->len != b->len)
		return false;
	for (size_t i = 0; i < a->len; i++)
		if (!streq(a->items[i], b->items[i]))
			return false;
	return true;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort_unique(struct strings *list)
{
	size_t kept = 0;

	vec_sort(list, compare_strings);
	vec_each (text, list)
		if (!kept || !streq(list->items[kept - 1], *text))
			list->items[kept++] = *text;
	list->len = kept;
}

char *strings_join(struct arena *arena, const struct strings *list, const char *separator)
{
	AUTO(buf) joined = { 0 };

	vec_each (text, list) {
		if (text != list->items)
			buf_puts(&joined, separator);
		buf_puts(&joined, *text);
	}
	return str_dup(arena, buf_str(&joined));
}

const char **strings_terminated(struct arena *arena, const struct strings *list)
{
	const char **copy = arena_array(arena, const char *, list->len + 1);

	for (size_t i = 0; i < list->len; i++)
		copy[i] = list->items[i];
	return copy;
}
