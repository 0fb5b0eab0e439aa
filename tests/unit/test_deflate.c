#include "base/io/deflate_blocks.h"
#include "tests/unit/unit.h"

#include <libdeflate.h>
#define ZLIB_CONST
#include <zlib.h>

#define LARGEST (700 * KIB)

/* What inflate() leaves in `data_type`. */
#define UNUSED_BITS 7
#define IN_FINAL_BLOCK 64
#define AT_END_OF_BLOCK 128

static struct deflate_block final_block_by_zlib(struct str packed)
{
	static unsigned char plain[LARGEST + 1];
	z_stream stream = { .next_in = (const Bytef *)packed.ptr,
			    .avail_in = packed.len,
			    .next_out = plain,
			    .avail_out = sizeof(plain) };
	struct deflate_block block = { 0 };

	assert_int_equal(inflateInit2(&stream, -MAX_WBITS), Z_OK);
	do {
		assert_int_equal(inflate(&stream, Z_BLOCK), Z_OK);
		assert_true(stream.data_type & AT_END_OF_BLOCK);
		block.start = block.end;
		block.end = stream.total_in * 8 - (stream.data_type & UNUSED_BITS);
	} while (!(stream.data_type & IN_FINAL_BLOCK));
	inflateEnd(&stream);
	return block;
}

static uint32_t next_random(uint64_t *seed)
{
	*seed = *seed * 6364136223846793005U + 1;
	return *seed >> 32;
}

/* Bytes out of @alphabet values, of which @repeats in a hundred start a copy of earlier ones. */
static struct str make_sample(struct arena *arena, size_t size, unsigned alphabet, unsigned repeats)
{
	char *bytes = arena_alloc(arena, size + 1);
	uint64_t seed = size;

	for (size_t at = 0; at < size;) {
		const size_t distance = 1 + next_random(&seed) % (1U << next_random(&seed) % 16);
		size_t copied = next_random(&seed) % (1U << next_random(&seed) % 10);

		if (distance > at || next_random(&seed) % 100 >= repeats)
			copied = 0;
		for (; copied && at < size - 1; copied--, at++)
			bytes[at] = bytes[at - distance];
		bytes[at++] = (char)(next_random(&seed) % alphabet);
	}
	return (struct str){ bytes, size };
}

static struct str pack(struct arena *arena, struct str plain, int level)
{
	struct libdeflate_compressor *library = libdeflate_alloc_compressor(level);
	size_t size = libdeflate_deflate_compress_bound(library, plain.len);
	char *packed = arena_alloc(arena, size);

	size = libdeflate_deflate_compress(library, plain.ptr, plain.len, packed, size);
	libdeflate_free_compressor(library);
	return (struct str){ packed, size };
}

static void check_sample(size_t size, unsigned alphabet, unsigned repeats, unsigned *types_seen)
{
	AUTO(arena) arena = { 0 };
	const struct str packed = pack(&arena, make_sample(&arena, size, alphabet, repeats), 5);
	const struct deflate_block expected = final_block_by_zlib(packed);
	struct deflate_block found;
	uint16_t header;

	assert_true(deflate_find_final_block(packed, &found));
	assert_int_equal(found.start, expected.start);
	assert_int_equal(found.end, expected.end);
	memcpy(&header, packed.ptr + found.start / 8, sizeof(header));
	*types_seen |= 1U << (header >> (found.start % 8 + 1) & 3);
	assert_false(deflate_find_final_block((struct str){ packed.ptr, packed.len / 2 }, &found));
}

TEST(the_final_block_is_where_zlib_finds_it)
{
	static const size_t sizes[] = { 1, 40, 100, 5000, 70000, LARGEST };
	static const unsigned alphabets[] = { 1, 2, 30, 256 }, repeats[] = { 0, 3, 60 };
	unsigned types_seen = 0;

	for (size_t s = 0; s < ARRAY_LEN(sizes); s++)
		for (size_t a = 0; a < ARRAY_LEN(alphabets); a++)
			for (size_t r = 0; r < ARRAY_LEN(repeats); r++)
				check_sample(sizes[s], alphabets[a], repeats[r], &types_seen);
	assert_int_equal(types_seen, 7); /* stored, fixed and dynamic */
}

RUN_TESTS(cmocka_unit_test(the_final_block_is_where_zlib_finds_it))
