/* Typed, growable arrays in an arena. A zeroed one is empty. Pushing may move the items. */
#pragma once

#include "base/memory/arena.h"

#include <stdlib.h>

#define VEC_OF(type) \
	type *items; \
	size_t len, cap
#define VEC(type)             \
	struct {              \
		VEC_OF(type); \
	}

#define vec_push(arena, vec, ...)                                                                  \
	do {                                                                                       \
		__typeof__(vec) target_ = (vec);                                                   \
		__typeof__(*target_->items) item_ = __VA_ARGS__;                                   \
		target_->items = vec_make_room(arena, target_->items, target_->len, &target_->cap, \
					       sizeof(item_));                                     \
		target_->items[target_->len++] = item_;                                            \
	} while (0)

/* Makes room for @more items at once, which spares the arena each smaller array on the way. */
#define vec_reserve(arena, vec, more)                                                             \
	do {                                                                                      \
		__typeof__(vec) target_ = (vec);                                                  \
		target_->items = vec_make_room_for(arena, target_->items, target_->len,           \
						   &target_->cap, sizeof(*target_->items), more); \
	} while (0)

/* Declares @item as a pointer to each element in turn. */
#define vec_each(item, vec)                                  \
	for (__typeof__(*(vec)->items) *item = (vec)->items; \
	     item && item < (vec)->items + (vec)->len; item++)

#define vec_sort(vec, compare) \
	vec_sort_items((vec)->items, (vec)->len, sizeof(*(vec)->items), compare)

void *vec_make_room(struct arena *arena, void *items, size_t len, size_t *cap,
		    size_t item_size) NEVER_NULL;
void *vec_make_room_for(struct arena *arena, void *items, size_t len, size_t *cap, size_t item_size,
			size_t more);
void vec_sort_items(void *items, size_t len, size_t item_size,
		    int (*compare)(const void *, const void *));

/* The commonest vector. It borrows its strings. */
struct strings {
	VEC_OF(const char *);
};

void strings_push(struct arena *arena, struct strings *list, const char *text);
void strings_pushf(struct arena *arena, struct strings *list, const char *fmt, ...) PRINTF(3, 4);
void strings_extend(struct arena *arena, struct strings *list, const struct strings *more);
bool strings_contain(const struct strings *list, const char *text);
bool strings_equal(const struct strings *a, const struct strings *b);
/* Sorts bytewise and drops repeats. */
void strings_sort_unique(struct strings *list);
char *strings_join(struct arena *arena, const struct strings *list, const char *separator);
/* A NULL-terminated copy, as exec wants it. */
const char **strings_terminated(struct arena *arena, const struct strings *list);

/* A list of literals that lives as long as the enclosing block. */
#define STRINGS(...)                                        \
	((struct strings){ (const char *[]){ __VA_ARGS__ }, \
			   sizeof((const char *[]){ __VA_ARGS__ }) / sizeof(const char *), 0 })
