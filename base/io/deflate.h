/* Runs of deflate blocks that can follow one another in one gzip member, over libdeflate. */
#pragma once

#include "base/memory/buf.h"

/* Start it zeroed. */
struct deflater {
	struct libdeflate_compressor *library;
};

/* The library's name and version, and the settings. */
const char *deflater_identity(struct arena *arena);
/* Fills the empty @packed with a run that ends on a byte boundary, and has no final block. */
MUST_CHECK bool deflater_run(struct deflater *deflater, struct str plain, struct buf *packed,
			     struct error *err);
void deflater_release(struct deflater *deflater);
