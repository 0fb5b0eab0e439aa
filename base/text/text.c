#include "base/text/text.h"

#include "base/io/file.h"
#include "base/io/user_file.h"
#include "base/memory/vec.h"

size_t utf8_sequence_len(struct str text)
{
	const unsigned char *bytes = (const unsigned char *)text.ptr;

	if (!text.len || bytes[0] < 0x80)
		return text.len > 0;
	size_t len = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t point = bytes[0] & (0x7f >> len);

	if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || text.len < len)
		return 0;
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (bytes[i] & 0x3f);
	}
	bool overlong = (len == 3 && point < 0x800) || (len == 4 && point < 0x10000);

	return overlong || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff) ? 0 : len;
}

static size_t valid_prefix_len(struct str text)
{
	size_t at = 0;

	for (uint64_t word; at + sizeof(word) <= text.len; at += sizeof(word)) {
		memcpy(&word, text.ptr + at, sizeof(word));
		if (word & 0x8080808080808080)
			break;
	}
	while (at < text.len) {
		size_t len = text.ptr[at] & 0x80 ? utf8_sequence_len(str_skip(text, at)) : 1;

		if (!len)
			break;
		at += len;
	}
	return at;
}

bool utf8_is_valid(struct str text)
{
	return valid_prefix_len(text) == text.len;
}

char *utf8_repair(struct arena *arena, struct str text)
{
	AUTO(buf) repaired = { 0 };

	while (text.len) {
		size_t len = valid_prefix_len(text);

		buf_append(&repaired, text.ptr, len);
		if (len < text.len)
			buf_puts(&repaired, "\xef\xbf\xbd");
		text = str_skip(text, len + 1);
	}
	return str_dup(arena, buf_str(&repaired));
}

static void append_utf8(struct buf *out, uint32_t point)
{
	static const unsigned char leads[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	buf_putc(out, (char)(leads[more] | point >> 6 * more));
	while (more--)
		buf_putc(out, (char)(0x80 | (point >> 6 * more & 0x3f)));
}

static uint32_t utf16_unit(struct str text, size_t at)
{
	const unsigned char *bytes = (const unsigned char *)text.ptr;
	bool big_endian = bytes[0] == 0xfe;

	return bytes[at + !big_endian] << 8 | bytes[at + big_endian];
}

/* Not iconv(), which loads a module that the host of the tarball may lack. */
static bool from_utf16(struct arena *arena, struct str *text, struct error *err)
{
	AUTO(buf) converted = { 0 };

	for (size_t at = 2; at + 2 <= text->len; at += 2) {
		uint32_t point = utf16_unit(*text, at);
		uint32_t next = at + 4 <= text->len ? utf16_unit(*text, at + 2) : 0;

		if ((point & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
			point = 0x10000 + ((point & 0x3ff) << 10 | (next & 0x3ff));
			at += 2;
		}
		append_utf8(&converted, point);
	}
	/* Half of a surrogate pair has become invalid UTF-8. */
	if (text->len % 2 || !utf8_is_valid(buf_str(&converted))) {
		fail(err, FAULT_INPUT, "the text starts as UTF-16 but is not");
		return fail_hint(err, "save it as UTF-8");
	}
	*text = buf_keep(arena, &converted);
	return true;
}

bool text_decode(struct arena *arena, struct str saved, struct str *out, struct error *err)
{
	struct str mark = saved;

	if ((str_eat_prefix(&mark, "\xff\xfe") || str_eat_prefix(&mark, "\xfe\xff")) &&
	    !from_utf16(arena, &saved, err))
		return false;
	str_eat_prefix(&saved, "\xef\xbb\xbf");

	char *text = arena_alloc(arena, saved.len + 1);
	size_t valid = valid_prefix_len(saved), len = 0, line = 1;

	for (size_t at = 0; at < saved.len; at++) {
		if (at == valid || !saved.ptr[at]) {
			fail(err, FAULT_INPUT, "line %zu is not UTF-8 text (byte 0x%02x)", line,
			     (unsigned char)saved.ptr[at]);
			return fail_hint(err, "save it as UTF-8");
		}
		line += saved.ptr[at] == '\n';
		if (saved.ptr[at] != '\r' || at + 1 == saved.len || saved.ptr[at + 1] != '\n')
			text[len++] = saved.ptr[at];
	}
	*out = (struct str){ text, len };
	return true;
}

bool text_read_file(struct arena *arena, const char *path, uint64_t max_size, struct str *out,
		    struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct str saved;

	if (!file_read_input(&scratch, path, max_size, &saved, err))
		return false;
	return text_decode(arena, saved, out, err) || fail_within(err, "%s", path);
}

bool text_steers_terminal(const char *character, size_t len)
{
	const unsigned char *bytes = (const unsigned char *)character;

	if (len == 1)
		return bytes[0] < 0x20 || bytes[0] == 0x7f;
	if (len == 2) /* the C1 controls */
		return bytes[0] == 0xc2 && bytes[1] < 0xa0;
	/* U+2028 to U+202E and U+2066 to U+2069 break lines and reorder text. */
	return len == 3 && bytes[0] == 0xe2 &&
	       ((bytes[1] == 0x80 && bytes[2] >= 0xa8 && bytes[2] <= 0xae) ||
		(bytes[1] == 0x81 && bytes[2] >= 0xa6 && bytes[2] <= 0xa9));
}

char *text_printable(struct arena *arena, const char *text)
{
	AUTO(buf) shown = { 0 };

	for (struct str rest = str_from(text); rest.len;) {
		size_t len = utf8_sequence_len(rest);

		if (len && !text_steers_terminal(rest.ptr, len)) {
			buf_append(&shown, rest.ptr, len);
		} else {
			buf_printf(&shown, "\\x%02x", (unsigned char)*rest.ptr);
			len = 1;
		}
		rest = str_skip(rest, len);
	}
	return str_dup(arena, buf_str(&shown));
}

struct str text_last_lines(struct str text, size_t count)
{
	while (str_eat_suffix(&text, "\n"))
		;
	for (size_t at = text.len; at > 0; at--)
		if (text.ptr[at - 1] == '\n' && --count == 0)
			return str_skip(text, at);
	return text;
}

struct str text_with_line_feeds(struct arena *arena, struct str text)
{
	if (str_contains(text, "\n"))
		return text;
	char *copy = str_dup(arena, text);

	for (char *end = copy; (end = strchr(end, '\r'));)
		*end = '\n';
	return (struct str){ copy, text.len };
}

const char *text_slug(struct arena *arena, const char *text)
{
	struct str rest = str_from(lowercase(arena, str_from(text)));
	struct strings words = { 0 };

	while (str_take_until(&rest, LOWERCASE DIGITS), rest.len)
		strings_push(arena, &words, str_dup(arena, str_take(&rest, LOWERCASE DIGITS)));
	return words.len ? strings_join(arena, &words, "-") : NULL;
}
