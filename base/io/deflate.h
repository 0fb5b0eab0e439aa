/* Runs of deflate blocks that can follow one another in one gzip member, over libdeflate. */
#pragma once

#include "base/memory/buf.h"

/* Start it zeroed. */
struct deflater {
	struct libdeflate_compressor *library;
	struct buf plain, packed;
};

/* The library's name and version, and the settings. */
const char *deflater_identity(struct arena *arena);
MUST_CHECK bool deflater_write(struct deflater *deflater, struct str bytes, struct sink output,
			       struct error *err);
/* Writes out all that it holds. That ends on a byte boundary, and has no final block. */
MUST_CHECK bool deflater_flush(struct deflater *deflater, struct sink output, struct error *err);
void deflater_release(struct deflater *deflater);
