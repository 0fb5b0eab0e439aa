#include "mirrors/git/pack/delta.h"

#include <stdlib.h>

#define BLOCK 16
#define MAX_INSERT 127
#define MAX_COPY 0xffff

static void put_size(struct buf *out, size_t size)
{
	for (; size >= 0x80; size >>= 7)
		buf_putc(out, (char)(size | 0x80));
	buf_putc(out, (char)size);
}

static void put_insert(struct buf *out, const char *bytes, size_t len)
{
	for (size_t part; len; bytes += part, len -= part) {
		part = len < MAX_INSERT ? len : MAX_INSERT;
		buf_putc(out, (char)part);
		buf_append(out, bytes, part);
	}
}

/* Always with four bytes of offset and two of length. */
static void put_copy(struct buf *out, size_t offset, size_t len)
{
	for (size_t part; len; offset += part, len -= part) {
		part = len < MAX_COPY ? len : MAX_COPY;
		const uint8_t command[] = { 0xbf,	  offset, offset >> 8, offset >> 16,
					    offset >> 24, part,	  part >> 8 };

		buf_append(out, command, sizeof(command));
	}
}

/* FNV-1a */
static uint32_t hash_block(const char *bytes)
{
	uint32_t hash = 2166136261U;

	for (size_t i = 0; i < BLOCK; i++)
		hash = (hash ^ (uint8_t)bytes[i]) * 16777619U;
	return hash;
}

static size_t common_prefix(struct str a, struct str b)
{
	size_t len = 0;

	while (len < a.len && len < b.len && a.ptr[len] == b.ptr[len])
		len++;
	return len;
}

void git_delta(struct str base, struct str target, struct buf *out)
{
	AUTO(arena) scratch = { 0 };
	size_t slots = base.len / BLOCK * 2 + 1, written = 0;
	uint32_t *blocks = arena_array(&scratch, uint32_t, slots); /* offsets in the base */

	for (size_t block = base.len / BLOCK; block-- > 0;)
		blocks[hash_block(base.ptr + block * BLOCK) % slots] = block * BLOCK;
	put_size(out, base.len);
	put_size(out, target.len);
	for (size_t at = 0; at + BLOCK <= target.len;) {
		size_t from = blocks[hash_block(target.ptr + at) % slots];
		size_t len = common_prefix(str_skip(base, from), str_skip(target, at));

		if (len < BLOCK) {
			at++;
			continue;
		}
		put_insert(out, target.ptr + written, at - written);
		put_copy(out, from, len);
		written = at += len;
	}
	put_insert(out, target.ptr + written, target.len - written);
}
