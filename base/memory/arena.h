/*
 * Memory. Data lives in an arena and is freed with it; allocation failure ends the process,
 * so bound any size taken from input first. An arena is not thread-safe.
 */
#pragma once

#include "base/macros.h"

#include <stdarg.h>

#define NEVER_NULL __attribute__((returns_nonnull))

struct arena {
	struct arena_block *blocks;
};

/* Zeroed, and aligned for any type. */
void *arena_alloc(struct arena *arena, size_t size) NEVER_NULL;
#define arena_new(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define arena_array(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))

/* Copies are followed by a NUL byte. arena_strdup() passes NULL through. */
void *arena_copy(struct arena *arena, const void *bytes, size_t size) NEVER_NULL;
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *fmt, ...) PRINTF(2, 3) NEVER_NULL;
char *arena_vprintf(struct arena *arena, const char *fmt, va_list args) PRINTF(2, 0) NEVER_NULL;

/* An arena that is released with @parent at the latest, and that another thread may use. */
struct arena *arena_new_child(struct arena *parent) NEVER_NULL;

/* Frees @memory, which is from the heap, when @arena is released. */
void arena_own(struct arena *arena, void *memory);
/* Makes everything in @other live as long as @arena, leaving @other empty. */
void arena_adopt(struct arena *arena, struct arena *other);
void arena_release(struct arena *arena);

/* The heap, for the few things that outlive any scope or must shrink and grow. */
void *heap_alloc(size_t size) NEVER_NULL;
void *heap_resize(void *memory, size_t size) NEVER_NULL;
/* Sets malloc up for speed. Call it once, before any thread starts. */
void heap_tune(void);
__attribute__((noreturn)) void out_of_memory(void);
