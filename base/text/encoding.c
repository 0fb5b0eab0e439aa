#include "base/text/encoding.h"

#include <limits.h>
#include <openssl/evp.h>

void hex_write(char *out, const void *bytes, size_t len)
{
	for (const uint8_t *byte = bytes; len--; byte++) {
		*out++ = "0123456789abcdef"[*byte >> 4];
		*out++ = "0123456789abcdef"[*byte & 15];
	}
}

bool hex_read(struct str hex, void *bytes, size_t len)
{
	if (hex.len != 2 * len)
		return false;
	for (size_t i = 0; i < len; i++) {
		uint64_t byte;

		if (!str_to_uint((struct str){ hex.ptr + 2 * i, 2 }, 16, &byte))
			return false;
		((uint8_t *)bytes)[i] = (uint8_t)byte;
	}
	return true;
}

char *hex_encode(struct arena *arena, struct str bytes)
{
	char *hex = arena_alloc(arena, 2 * bytes.len + 1);

	hex_write(hex, bytes.ptr, bytes.len);
	return hex;
}

void base64_append(struct buf *out, struct str bytes)
{
	if (bytes.len > INT_MAX / 2)
		out_of_memory();
	buf_reserve(out, (bytes.len + 2) / 3 * 4);
	out->len += EVP_EncodeBlock((unsigned char *)out->data + out->len,
				    (const unsigned char *)bytes.ptr, (int)bytes.len);
}

char *base64_encode(struct arena *arena, struct str bytes)
{
	AUTO(buf) text = { 0 };

	base64_append(&text, bytes);
	return str_dup(arena, buf_str(&text));
}

bool base64_decode(struct arena *arena, struct str text, struct str *out)
{
	if (!str_eat_suffix(&text, "=="))
		str_eat_suffix(&text, "=");
	if (text.len % 4 == 1 || text.len > INT_MAX / 2)
		return false;

	/* OpenSSL wants whole groups of the standard alphabet, and is lax about the rest. */
	AUTO(buf) padded = { 0 };

	buf_put_str(&padded, text);
	if (strspn(padded.data, LETTERS DIGITS "+/-_") != text.len)
		return false;
	for (char *at = padded.data; (at = strpbrk(at, "-_"));)
		*at = *at == '-' ? '+' : '/';
	while (padded.len % 4)
		buf_putc(&padded, 'A');

	unsigned char *bytes = arena_alloc(arena, padded.len / 4 * 3 + 1);

	if (EVP_DecodeBlock(bytes, (unsigned char *)padded.data, (int)padded.len) < 0)
		return false;
	*out = (struct str){ (const char *)bytes, text.len * 3 / 4 };
	bytes[out->len] = '\0';
	return true;
}

char *percent_encode(struct arena *arena, const char *text, const char *keep)
{
	AUTO(buf) encoded = { 0 };

	for (; *text; text++)
		if (strchr(LETTERS DIGITS "-._~", *text) || strchr(keep, *text))
			buf_putc(&encoded, *text);
		else
			buf_printf(&encoded, "%%%02X", (unsigned char)*text);
	return str_dup(arena, buf_str(&encoded));
}

char *percent_decode(struct arena *arena, struct str text)
{
	char *decoded = arena_alloc(arena, text.len + 1);

	for (size_t from = 0, to = 0; from < text.len; from++) {
		uint64_t byte = (unsigned char)text.ptr[from];

		if (byte == '%') {
			if (text.len - from < 3 ||
			    !str_to_uint((struct str){ text.ptr + from + 1, 2 }, 16, &byte))
				return NULL;
			from += 2;
		}
		if (!byte)
			return NULL;
		decoded[to++] = (char)byte;
	}
	return decoded;
}
