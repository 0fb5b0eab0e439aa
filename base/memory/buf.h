/* A growable buffer on the heap, always NUL-terminated, and the sinks that bytes stream into. */
#pragma once

#include "base/error.h"
#include "base/text/str.h"

struct buf {
	char *data;
	size_t len, cap;
};

/* Makes room for @more bytes and a NUL, for a caller that writes them and sets `len` itself. */
void buf_reserve(struct buf *buf, size_t more);
void buf_append(struct buf *buf, const void *bytes, size_t len);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, char byte);
void buf_put_str(struct buf *buf, struct str text);
void buf_printf(struct buf *buf, const char *fmt, ...) PRINTF(2, 3);
/* Valid until the buffer next changes. Its pointer is a C string too. */
struct str buf_str(const struct buf *buf);
/* A NUL-terminated copy that outlives the buffer. */
struct str buf_keep(struct arena *arena, const struct buf *buf);
/* The same without a copy, for what is large. It leaves the buffer empty. */
struct str buf_hand_over(struct arena *arena, struct buf *buf);
void buf_truncate(struct buf *buf, size_t len);
void buf_release(struct buf *buf);

/* Where a stream of bytes goes. */
struct sink {
	bool (*write)(void *context, const void *bytes, size_t len, struct error *err);
	void *context;
};

MUST_CHECK bool sink_write(struct sink sink, const void *bytes, size_t len, struct error *err);
struct sink buf_sink(struct buf *buf);
