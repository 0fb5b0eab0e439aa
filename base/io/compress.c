#include "base/io/compress.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#define ZSTD_LEVEL 3
#define ZLIB_LEVEL 6
#define CHUNK_SIZE (132 * KIB)

/* libdeflate takes only whole buffers, and zstd is a fifth faster on them than on a stream. */
#define DEFLATE_RUN_SIZE (2 * MIB)
#define ZSTD_RUN_LOG 22
#define ZSTD_RUN_SIZE ((size_t)1 << ZSTD_RUN_LOG)

static bool is_zstd(enum codec codec)
{
	return codec == CODEC_ZSTD || codec == CODEC_ZSTD_STREAMED;
}

const char *codec_name(enum codec codec)
{
	return is_zstd(codec) ? "zstd" : "gzip";
}

const char *codec_identity(struct arena *arena, enum codec codec)
{
	if (is_zstd(codec))
		return arena_printf(arena, "zstd %s level %d%s", ZSTD_versionString(), ZSTD_LEVEL,
				    codec == CODEC_ZSTD ? " in frames" : "");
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

static ZSTD_CCtx *zstd_of(struct compressor *self)
{
	if (self->zstd)
		return self->zstd;
	self->zstd = ZSTD_createCCtx();
	if (!self->zstd)
		out_of_memory();
	ZSTD_CCtx_setParameter(self->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	if (self->codec == CODEC_ZSTD)
		ZSTD_CCtx_setParameter(self->zstd, ZSTD_c_windowLog, ZSTD_RUN_LOG);
	return self->zstd;
}

static bool stream_zstd(struct compressor *self, struct str bytes, bool last, struct error *err)
{
	ZSTD_inBuffer input = { bytes.ptr, bytes.len, 0 };
	char chunk[CHUNK_SIZE];
	size_t pending;

	do {
		ZSTD_outBuffer output = { chunk, sizeof(chunk), 0 };

		pending = ZSTD_compressStream2(zstd_of(self), &output, &input,
					       last ? ZSTD_e_end : ZSTD_e_continue);
		if (ZSTD_isError(pending))
			return fail(err, FAULT_SYSTEM, "zstd: %s", ZSTD_getErrorName(pending));
		if (output.pos && !sink_write(self->output, chunk, output.pos, err))
			return false;
	} while (input.pos < input.size || (last && pending));
	return true;
}

static bool stream_zlib(struct compressor *self, struct str bytes, bool last, struct error *err)
{
	unsigned char chunk[CHUNK_SIZE];

	if (!self->zlib) {
		self->zlib = heap_alloc(sizeof(z_stream));
		if (deflateInit2(self->zlib, ZLIB_LEVEL, Z_DEFLATED, -MAX_WBITS, 8,
				 Z_DEFAULT_STRATEGY) != Z_OK)
			out_of_memory();
	}
	z_stream *stream = self->zlib;

	stream->next_in = (const Bytef *)bytes.ptr;
	stream->avail_in = bytes.len;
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

static bool make_zstd_frame(struct compressor *self, struct error *err)
{
	const size_t room = ZSTD_compressBound(self->plain.len);

	buf_reserve(&self->packed, room);
	const size_t size = ZSTD_compress2(zstd_of(self), self->packed.data, room, self->plain.data,
					   self->plain.len);

	if (ZSTD_isError(size))
		return fail(err, FAULT_SYSTEM, "zstd: %s", ZSTD_getErrorName(size));
	self->packed.len = size;
	return true;
}

static bool end_run(struct compressor *self, struct error *err)
{
	bool is_packed =
		self->codec == CODEC_ZSTD
			? make_zstd_frame(self, err)
			: deflater_run(&self->deflater, buf_str(&self->plain), &self->packed, err);

	if (!is_packed || !sink_write(self->output, self->packed.data, self->packed.len, err))
		return false;
	buf_truncate(&self->plain, 0);
	buf_truncate(&self->packed, 0);
	return true;
}

static bool add_to_runs(struct compressor *self, struct str bytes, bool last, struct error *err)
{
	const size_t run_size = self->codec == CODEC_ZSTD ? ZSTD_RUN_SIZE : DEFLATE_RUN_SIZE;

	if (!self->plain.cap)
		buf_reserve(&self->plain, run_size);
	while (bytes.len) {
		size_t taken = MIN(bytes.len, run_size - self->plain.len);

		buf_append(&self->plain, bytes.ptr, taken);
		bytes = str_skip(bytes, taken);
		if (self->plain.len == run_size && !end_run(self, err))
			return false;
	}
	return !last || !self->plain.len || end_run(self, err);
}

static bool feed(struct compressor *self, struct str bytes, bool last, struct error *err)
{
	if (self->codec == CODEC_ZSTD_STREAMED)
		return stream_zstd(self, bytes, last, err);
	if (self->codec == CODEC_GZIP_BY_ZLIB)
		return stream_zlib(self, bytes, last, err);
	return add_to_runs(self, bytes, last, err);
}

static bool write_to_compressor(void *self, const void *bytes, size_t len, struct error *err)
{
	return feed(self, (struct str){ bytes, len }, false, err);
}

struct sink compressor_sink(struct compressor *compressor)
{
	return (struct sink){ write_to_compressor, compressor };
}

bool compressor_finish(struct compressor *compressor, struct error *err)
{
	return feed(compressor, str_from(""), true, err);
}

void compressor_release(struct compressor *compressor)
{
	buf_release(&compressor->plain);
	buf_release(&compressor->packed);
	ZSTD_freeCCtx(compressor->zstd);
	deflater_release(&compressor->deflater);
	if (compressor->zlib)
		deflateEnd(compressor->zlib);
	free(compressor->zlib);
	*compressor = (struct compressor){ 0 };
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

	return is_zstd(framing->codec) || sink_write(output, header, sizeof(header), err);
}

void framing_observe(struct framing *framing, const void *plain, size_t len)
{
	if (is_zstd(framing->codec) || !len)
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
	return is_zstd(framing->codec) || sink_write(output, trailer, sizeof(trailer), err);
}
