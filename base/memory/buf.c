#include "base/memory/buf.h"

#include <stdlib.h>

void buf_reserve(struct buf *buf, size_t more)
{
	if (buf->len + more < buf->cap)
		return;
	buf->cap = buf->len * 2 + more + 64;
	buf->data = heap_resize(buf->data, buf->cap);
	buf->data[buf->len] = '\0';
}

void buf_append(struct buf *buf, const void *bytes, size_t len)
{
	buf_reserve(buf, len);
	if (len)
		memcpy(buf->data + buf->len, bytes, len);
	buf->len += len;
	buf->data[buf->len] = '\0';
}

void buf_puts(struct buf *buf, const char *text)
{
	buf_append(buf, text, strlen(text));
}

void buf_putc(struct buf *buf, char byte)
{
	buf_reserve(buf, 1);
	buf->data[buf->len++] = byte;
	buf->data[buf->len] = '\0';
}

void buf_put_str(struct buf *buf, struct str text)
{
	buf_append(buf, text.ptr, text.len);
}

void buf_printf(struct buf *buf, const char *fmt, ...)
{
	AUTO(arena) scratch = { 0 };
	va_list args;

	va_start(args, fmt);
	buf_puts(buf, arena_vprintf(&scratch, fmt, args));
	va_end(args);
}

struct str buf_str(const struct buf *buf)
{
	return (struct str){ buf->data ? buf->data : "", buf->len };
}

struct str buf_keep(struct arena *arena, const struct buf *buf)
{
	return (struct str){ str_dup(arena, buf_str(buf)), buf->len };
}

struct str buf_hand_over(struct arena *arena, struct buf *buf)
{
	char *text = heap_resize(buf->data, buf->len + 1);
	const size_t len = buf->len;

	text[len] = '\0';
	arena_own(arena, text);
	*buf = (struct buf){ 0 };
	return (struct str){ text, len };
}

void buf_truncate(struct buf *buf, size_t len)
{
	if (len >= buf->len)
		return;
	buf->len = len;
	buf->data[len] = '\0';
}

void buf_release(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){ 0 };
}

bool sink_write(struct sink sink, const void *bytes, size_t len, struct error *err)
{
	return sink.write(sink.context, bytes, len, err);
}

static bool write_to_buf(void *buf, const void *bytes, size_t len, struct error *err UNUSED)
{
	buf_append(buf, bytes, len);
	return true;
}

struct sink buf_sink(struct buf *buf)
{
	return (struct sink){ write_to_buf, buf };
}
