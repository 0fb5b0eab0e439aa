#include "base/memory/arena.h"

#include "base/error.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Under AddressSanitizer each allocation is a block of its own, so overflows are seen. */
#if defined(__SANITIZE_ADDRESS__) || defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
#define ALIGNMENT 1
#define FIRST_BLOCK_SIZE 0
#define LARGEST_BLOCK_SIZE 0
#else
#define ALIGNMENT _Alignof(max_align_t)
#define FIRST_BLOCK_SIZE 976 /* with its header, small enough for malloc's fastest path */
#define LARGEST_BLOCK_SIZE (64 * KIB)
#endif

#define HEAP_STEP (64 * MIB)
#define SMALLEST_MAPPING (4 * MIB)
#define HUGE_PAGE (2 * MIB)

struct arena_block {
	struct arena_block *next;
	size_t used, size;
	/* Each is empty, unless the block was made to hold it. */
	struct arena child;
	void *owned;
	_Alignas(max_align_t) char bytes[];
};

void out_of_memory(void)
{
	static const char message[] = "imgbuild: out of memory\n";

	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(FAULT_SYSTEM);
}

/* Page faults would take a fifth of a build whose steps are cached. This costs some memory. */
void heap_tune(void)
{
	char *start = sbrk(0);

	mallopt(M_MMAP_THRESHOLD, SMALLEST_MAPPING);
	mallopt(M_TOP_PAD, HEAP_STEP);
	free(heap_resize(NULL, SMALLEST_MAPPING / 2));
	char *end = sbrk(0);

	mallopt(M_TOP_PAD, HUGE_PAGE);
	mallopt(M_TRIM_THRESHOLD, 2 * HEAP_STEP);
	start += -(uintptr_t)start % HUGE_PAGE;
	if (start < end)
		madvise(start, end - start, MADV_HUGEPAGE);
}

void *heap_alloc(size_t size)
{
	void *memory = calloc(1, size ? size : 1);

	if (!memory)
		out_of_memory();
	return memory;
}

void *heap_resize(void *memory, size_t size)
{
	memory = realloc(memory, size ? size : 1);
	if (!memory)
		out_of_memory();
	return memory;
}

/* A large block is fresh from the kernel and filled at once, so page faults are most of its cost.
 */
static void *block_memory(size_t size)
{
	void *memory;

	if (size < SMALLEST_MAPPING)
		return heap_resize(NULL, size);
	if (posix_memalign(&memory, HUGE_PAGE, size) != 0)
		out_of_memory();
	madvise(memory, size - size % HUGE_PAGE, MADV_HUGEPAGE);
	return memory;
}

static struct arena_block *add_block(struct arena *arena, size_t wanted)
{
	struct arena_block *current = arena->blocks;
	size_t usual = current && current->size ? current->size * 2 : FIRST_BLOCK_SIZE;

	if (usual > LARGEST_BLOCK_SIZE)
		usual = LARGEST_BLOCK_SIZE;
	size_t size = wanted > usual ? wanted : usual;
	struct arena_block *block = block_memory(sizeof(*block) + size);

	/* An outsized block is full at once, so the current one stays in front. */
	struct arena_block **place = current && wanted > usual ? &current->next : &arena->blocks;

	*block = (struct arena_block){ .next = *place, .size = size };
	*place = block;
	return block;
}

static char *take(struct arena *arena, size_t size)
{
	struct arena_block *block = arena->blocks;

	if (size > SIZE_MAX / 2)
		out_of_memory();
	size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
	if (!block || block->size - block->used < size)
		block = add_block(arena, size);
	block->used += size;
	return block->bytes + block->used - size;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	return memset(take(arena, size), 0, size);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	char *copy = take(arena, size + 1);

	copy[size] = '\0';
	return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return text ? arena_copy(arena, text, strlen(text)) : NULL;
}

char *arena_vprintf(struct arena *arena, const char *fmt, va_list args)
{
	char first_try[256];
	va_list again;

	va_copy(again, args);
	int len = vsnprintf(first_try, sizeof(first_try), fmt, args);

	if (len < 0)
		out_of_memory();
	char *text = take(arena, len + 1UL);

	if ((size_t)len < sizeof(first_try))
		memcpy(text, first_try, len + 1UL);
	else
		vsnprintf(text, len + 1UL, fmt, again);
	va_end(again);
	return text;
}

char *arena_printf(struct arena *arena, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	char *text = arena_vprintf(arena, fmt, args);
	va_end(args);
	return text;
}

static struct arena_block *add_empty_block(struct arena *arena)
{
	struct arena_block *block = heap_alloc(sizeof(*block));
	struct arena_block **place = arena->blocks ? &arena->blocks->next : &arena->blocks;

	block->next = *place;
	*place = block;
	return block;
}

struct arena *arena_new_child(struct arena *parent)
{
	return &add_empty_block(parent)->child;
}

void arena_own(struct arena *arena, void *memory)
{
	add_empty_block(arena)->owned = memory;
}

void arena_adopt(struct arena *arena, struct arena *other)
{
	struct arena_block **end = &other->blocks;

	while (*end)
		end = &(*end)->next;
	*end = arena->blocks;
	arena->blocks = other->blocks;
	other->blocks = NULL;
}

void arena_release(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *block = arena->blocks;

		arena->blocks = block->next;
		arena_release(&block->child);
		free(block->owned);
		free(block);
	}
}
