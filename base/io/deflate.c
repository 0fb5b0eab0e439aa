#include "base/io/deflate.h"

#include <libdeflate.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

#define LEVEL 5		   /* the lowest that packs an image as tightly as gzip does */
#define RUN_SIZE (2 * MIB) /* libdeflate takes no stream, only whole buffers */
#define BLOCK_HEADER_BITS 3

/* What inflate() leaves in `data_type`. */
#define UNUSED_BITS 7
#define IN_FINAL_BLOCK 64
#define AT_END_OF_BLOCK 128

const char *deflater_identity(struct arena *arena)
{
	return arena_printf(arena, "libdeflate " LIBDEFLATE_VERSION_STRING " level %d", LEVEL);
}

/* In bits, from the start of a stream. */
struct block {
	size_t start, end;
};

/* Blocks have no length field, so only decoding shows where they lie. */
static bool find_final_block(struct str packed, struct block *out)
{
	z_stream stream = { .next_in = (const Bytef *)packed.ptr, .avail_in = packed.len };
	unsigned char plain[256 * KIB];
	int status = inflateInit2(&stream, -MAX_WBITS);
	bool is_found = false;

	*out = (struct block){ 0 };
	while (status == Z_OK && !is_found) {
		stream.next_out = plain;
		stream.avail_out = sizeof(plain);
		status = inflate(&stream, Z_BLOCK);
		if (!(stream.data_type & AT_END_OF_BLOCK))
			continue;
		out->start = out->end;
		out->end = stream.total_in * 8 - (stream.data_type & UNUSED_BITS);
		is_found = stream.data_type & IN_FINAL_BLOCK;
	}
	inflateEnd(&stream);
	return is_found;
}

/* Makes the final block an ordinary one, and fills up its byte with an empty stored block. */
static void leave_open(struct buf *packed, struct block final)
{
	unsigned char *bytes = (unsigned char *)packed->data;
	size_t spare_bits = packed->len * 8 - final.end;

	bytes[final.start / 8] &= ~(1U << final.start % 8);
	bytes[packed->len - 1] &= 0xffU >> spare_bits;
	if (spare_bits < BLOCK_HEADER_BITS)
		buf_putc(packed, '\0');
	buf_append(packed, "\0\0\xff\xff", 4);
}

bool deflater_flush(struct deflater *deflater, struct sink output, struct error *err)
{
	struct buf *plain = &deflater->plain, *packed = &deflater->packed;
	struct block final;

	if (!plain->len)
		return true;
	deflater->library = deflater->library ?: libdeflate_alloc_compressor(LEVEL);
	if (!deflater->library)
		out_of_memory();
	size_t room = libdeflate_deflate_compress_bound(deflater->library, plain->len);

	buf_reserve(packed, room);
	packed->len = libdeflate_deflate_compress(deflater->library, plain->data, plain->len,
						  packed->data, room);
	if (!find_final_block(buf_str(packed), &final))
		return fail(err, FAULT_SYSTEM, "zlib cannot read what libdeflate wrote");
	leave_open(packed, final);
	bool is_written = sink_write(output, packed->data, packed->len, err);

	buf_truncate(plain, 0);
	buf_truncate(packed, 0);
	return is_written;
}

bool deflater_write(struct deflater *deflater, struct str bytes, struct sink output,
		    struct error *err)
{
	while (bytes.len) {
		size_t taken = MIN(bytes.len, RUN_SIZE - deflater->plain.len);

		buf_append(&deflater->plain, bytes.ptr, taken);
		bytes = str_skip(bytes, taken);
		if (deflater->plain.len == RUN_SIZE && !deflater_flush(deflater, output, err))
			return false;
	}
	return true;
}

void deflater_release(struct deflater *deflater)
{
	libdeflate_free_compressor(deflater->library);
	buf_release(&deflater->plain);
	buf_release(&deflater->packed);
}
