#include "base/io/compress.h"

#include "base/io/deflate.h"

#include <libdeflate.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#define ZSTD_LEVEL 3
#define ZLIB_LEVEL 6
#define CHUNK_SIZE (132 * KIB)

const char *codec_name(enum codec codec)
{
	return codec == CODEC_ZSTD ? "zstd" : "gzip";
}

const char *codec_identity(struct arena *arena, enum codec codec)
{
	if (codec == CODEC_ZSTD)
		return arena_printf(arena, "zstd %s level %d", ZSTD_versionString(), ZSTD_LEVEL);
	if (codec == CODEC_GZIP)
		return deflater_identity(arena);
	return arena_printf(arena, "zlib %s level %d", zlibVersion(), ZLIB_LEVEL);
}

struct strings codec_identities(struct arena *arena)
{
	struct strings all = { 0 };

	strings_push(arena, &all, codec_identity(arena, CODEC_GZIP));
	strings_push(arena, &all, codec_identity(arena, CODEC_ZSTD));
	return all;
}

static bool run_zstd(struct compressor *self, const void *bytes, size_t len, bool last,
		     struct error *err)
{
	ZSTD_inBuffer input = { bytes, len, 0 };
	char chunk[CHUNK_SIZE];
	size_t pending;

	if (!self->state) {
		self->state = ZSTD_createCCtx();
		if (!self->state)
			out_of_memory();
		ZSTD_CCtx_setParameter(self->state, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	}
	do {
		ZSTD_outBuffer output = { chunk, sizeof(chunk), 0 };

		pending = ZSTD_compressStream2(self->state, &output, &input,
					       last ? ZSTD_e_end : ZSTD_e_continue);
		if (ZSTD_isError(pending))
			return fail(err, FAULT_SYSTEM, "zstd: %s", ZSTD_getErrorName(pending));
		if (output.pos && !sink_write(self->output, chunk, output.pos, err))
			return false;
	} while (input.pos < input.size || (last && pending));
	return true;
}

static bool run_zlib(struct compressor *self, const void *bytes, size_t len, bool last,
		     struct error *err)
{
	unsigned char chunk[CHUNK_SIZE];

	if (!self->state) {
		self->state = heap_alloc(sizeof(z_stream));
		if (deflateInit2((z_stream *)self->state, ZLIB_LEVEL, Z_DEFLATED, -MAX_WBITS, 8,
				 Z_DEFAULT_STRATEGY) != Z_OK)
			out_of_memory();
	}
	z_stream *stream = self->state;

	stream->next_in = bytes;
	stream->avail_in = len;
	do {
		stream->next_out = chunk;
		stream->avail_out = sizeof(chunk);
		/* A sync flush ends on a byte boundary, where the next piece can begin. */
		deflate(stream, last ? Z_SYNC_FLUSH : Z_NO_FLUSH);
		size_t produced = sizeof(chunk) - stream->avail_out;

		if (produced && !sink_write(self->output, chunk, produced, err))
			return false;
	} while (!stream->avail_out);
	return true;
}

static bool run_libdeflate(struct compressor *self, const void *bytes, size_t len, bool last,
			   struct error *err)
{
	self->state = self->state ?: heap_alloc(sizeof(struct deflater));
	return deflater_write(self->state, (struct str){ bytes, len }, self->output, err) &&
	       (!last || deflater_flush(self->state, self->output, err));
}

static bool run(struct compressor *self, const void *bytes, size_t len, bool last,
		struct error *err)
{
	if (self->codec == CODEC_ZSTD)
		return run_zstd(self, bytes, len, last, err);
	if (self->codec == CODEC_GZIP)
		return run_libdeflate(self, bytes, len, last, err);
	return run_zlib(self, bytes, len, last, err);
}

static bool write_to_compressor(void *self, const void *bytes, size_t len, struct error *err)
{
	return run(self, bytes, len, false, err);
}

struct sink compressor_sink(struct compressor *compressor)
{
	return (struct sink){ write_to_compressor, compressor };
}

bool compressor_finish(struct compressor *compressor, struct error *err)
{
	return run(compressor, "", 0, true, err);
}

void compressor_release(struct compressor *compressor)
{
	if (compressor->codec == CODEC_ZSTD) {
		ZSTD_freeCCtx(compressor->state);
	} else if (compressor->state) {
		if (compressor->codec == CODEC_GZIP)
			deflater_release(compressor->state);
		else
			deflateEnd(compressor->state);
		free(compressor->state);
	}
	compressor->state = NULL;
}

static bool write_to_reader(void *context, const void *bytes, size_t len, struct error *err)
{
	struct zstd_reader *self = context;
	ZSTD_inBuffer input = { bytes, len, 0 };
	char chunk[CHUNK_SIZE];
	ZSTD_outBuffer output = { chunk, sizeof(chunk), 0 };

	self->state = self->state ?: ZSTD_createDCtx();
	if (!self->state)
		out_of_memory();
	do {
		output.pos = 0;
		size_t status = ZSTD_decompressStream(self->state, &output, &input);

		if (ZSTD_isError(status))
			return fail(err, FAULT_INPUT, "zstd: %s", ZSTD_getErrorName(status));
		if (output.pos && !sink_write(self->output, chunk, output.pos, err))
			return false;
	} while (input.pos < input.size || output.pos == output.size);
	return true;
}

struct sink zstd_reader_sink(struct zstd_reader *reader)
{
	return (struct sink){ write_to_reader, reader };
}

void zstd_reader_release(struct zstd_reader *reader)
{
	ZSTD_freeDCtx(reader->state);
	reader->state = NULL;
}

bool framing_begin(const struct framing *framing, struct sink output, struct error *err)
{
	/* RFC 1952: deflate, no flags, no time, unknown system. */
	static const uint8_t header[] = { 0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff };

	return framing->codec == CODEC_ZSTD || sink_write(output, header, sizeof(header), err);
}

void framing_observe(struct framing *framing, const void *plain, size_t len)
{
	if (framing->codec == CODEC_ZSTD || !len)
		return;
	framing->checksum = libdeflate_crc32(framing->checksum, plain, len);
	framing->size += len;
}

bool framing_end(const struct framing *framing, struct sink output, struct error *err)
{
	uint8_t trailer[10] = { 3, 0 }; /* an empty final block */

	for (int i = 0; i < 4; i++) {
		trailer[2 + i] = framing->checksum >> (8 * i);
		trailer[6 + i] = framing->size >> (8 * i);
	}
	return framing->codec == CODEC_ZSTD || sink_write(output, trailer, sizeof(trailer), err);
}
