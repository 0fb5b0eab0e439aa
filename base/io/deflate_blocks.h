/* Where the blocks of a deflate stream lie (RFC 1951). They have no length field. */
#pragma once

#include "base/text/str.h"

/* In bits, from the start of the stream. */
struct deflate_block {
	size_t start, end;
};

/*
 * For a compressor's own output: it checks little, and is false only if @stream ends early.
 * zlib could tell too, but only by inflating it all.
 */
bool deflate_find_final_block(struct str stream, struct deflate_block *out);
