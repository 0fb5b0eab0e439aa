#include "base/io/deflate.h"

#include "base/io/deflate_blocks.h"

#include <libdeflate.h>
#include <sys/param.h>

#define LEVEL 5 /* the lowest that packs an image as tightly as gzip does */
#define BLOCK_HEADER_BITS 3

const char *deflater_identity(struct arena *arena)
{
	return arena_printf(arena, "libdeflate " LIBDEFLATE_VERSION_STRING " level %d", LEVEL);
}

/* Makes the final block an ordinary one, and fills up its byte with an empty stored block. */
static void leave_open(struct buf *packed, struct deflate_block final)
{
	unsigned char *bytes = (unsigned char *)packed->data;
	size_t spare_bits = packed->len * 8 - final.end;

	bytes[final.start / 8] &= ~(1U << final.start % 8);
	bytes[packed->len - 1] &= 0xffU >> spare_bits;
	if (spare_bits < BLOCK_HEADER_BITS)
		buf_putc(packed, '\0');
	buf_append(packed, "\0\0\xff\xff", 4);
}

bool deflater_run(struct deflater *deflater, struct str plain, struct buf *packed,
		  struct error *err)
{
	struct deflate_block final;

	deflater->library = deflater->library ?: libdeflate_alloc_compressor(LEVEL);
	if (!deflater->library)
		out_of_memory();
	size_t room = libdeflate_deflate_compress_bound(deflater->library, plain.len);

	buf_reserve(packed, room);
	packed->len = libdeflate_deflate_compress(deflater->library, plain.ptr, plain.len,
						  packed->data, room);
	if (!deflate_find_final_block(buf_str(packed), &final) ||
	    howmany(final.end, 8) != packed->len)
		return fail(err, FAULT_SYSTEM, "cannot find the last block that libdeflate wrote");
	leave_open(packed, final);
	return true;
}

void deflater_release(struct deflater *deflater)
{
	libdeflate_free_compressor(deflater->library);
	deflater->library = NULL;
}
