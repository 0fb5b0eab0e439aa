/*
 * Compression in independent pieces, which join into one valid stream. Pieces can so be made in
 * parallel and cached: zstd frames simply follow one another, and deflate runs form a single
 * gzip member, which every reader takes whole.
 */
#pragma once

#include "base/io/deflate.h"
#include "base/memory/vec.h"

enum codec {
	CODEC_ZSTD,
	CODEC_GZIP,
	/* The same formats in other bytes. These are slower, and hold less at a time. */
	CODEC_ZSTD_STREAMED,
	CODEC_GZIP_BY_ZLIB,
};

const char *codec_name(enum codec codec);
/* The library, its version and the settings: all that decides the compressed bytes. */
const char *codec_identity(struct arena *arena, enum codec codec);
struct strings codec_identities(struct arena *arena);

/* Makes one piece. Start it as `AUTO(compressor) piece = { codec, sink };`. */
struct compressor {
	enum codec codec;
	struct sink output;

	struct buf plain, packed; /* of one run */
	struct ZSTD_CCtx_s *zstd;
	struct deflater deflater;
	struct z_stream_s *zlib;
};

struct sink compressor_sink(struct compressor *compressor);
MUST_CHECK bool compressor_finish(struct compressor *compressor, struct error *err);
void compressor_release(struct compressor *compressor);

/* Undoes zstd, and nothing inside it. Start it as `AUTO(zstd_reader) reader = { sink };`. */
struct zstd_reader {
	struct sink output;
	struct ZSTD_DCtx_s *state;
};

/* Fails with FAULT_INPUT on damage, but leaves it to the caller to notice an early end. */
struct sink zstd_reader_sink(struct zstd_reader *reader);
void zstd_reader_release(struct zstd_reader *reader);

/* What surrounds the pieces. It must observe all their plain bytes before it can end. */
struct framing {
	enum codec codec;
	uint32_t checksum, size;
};

MUST_CHECK bool framing_begin(const struct framing *framing, struct sink output, struct error *err);
void framing_observe(struct framing *framing, const void *plain, size_t len);
MUST_CHECK bool framing_end(const struct framing *framing, struct sink output, struct error *err);
