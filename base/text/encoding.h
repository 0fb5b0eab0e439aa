/* Hexadecimal, base64 and percent encoding. */
#pragma once

#include "base/memory/buf.h"
#include "base/text/str.h"

/* Writes 2 * @len lowercase digits and no NUL. */
void hex_write(char *out, const void *bytes, size_t len);
/* False unless @hex spells exactly @len bytes. */
bool hex_read(struct str hex, void *bytes, size_t len);
char *hex_encode(struct arena *arena, struct str bytes);

/* The standard alphabet, padded. */
char *base64_encode(struct arena *arena, struct str bytes);
void base64_append(struct buf *out, struct str bytes);
/* Takes either alphabet, with or without padding, and no blanks. The result is NUL-terminated. */
MUST_CHECK bool base64_decode(struct arena *arena, struct str text, struct str *out);

/* Escapes all but RFC 3986's unreserved characters and those in @keep. */
char *percent_encode(struct arena *arena, const char *text, const char *keep);
/* NULL for a broken escape or an escaped NUL. */
char *percent_decode(struct arena *arena, struct str text);
