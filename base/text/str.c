#include "base/text/str.h"

#include <ctype.h>
#include <strings.h>

struct str str_from(const char *text)
{
	return text ? (struct str){ text, strlen(text) } : (struct str){ "", 0 };
}

char *str_dup(struct arena *arena, struct str text)
{
	return arena_copy(arena, text.ptr, text.len);
}

bool str_eq(struct str a, struct str b)
{
	return a.len == b.len && (!a.len || memcmp(a.ptr, b.ptr, a.len) == 0);
}

bool str_is(struct str text, const char *literal)
{
	return str_eq(text, str_from(literal));
}

bool str_is_nocase(struct str text, const char *literal)
{
	return text.len == strlen(literal) &&
	       (!text.len || strncasecmp(text.ptr, literal, text.len) == 0);
}

int str_compare(struct str a, struct str b)
{
	size_t shared = a.len < b.len ? a.len : b.len;

	return (shared ? memcmp(a.ptr, b.ptr, shared) : 0) ?: COMPARE(a.len, b.len);
}

int str_compare_numbers(struct str a, struct str b)
{
	str_take(&a, "0");
	str_take(&b, "0");
	return COMPARE(a.len, b.len) ?: str_compare(a, b);
}

bool str_contains(struct str text, const char *needle)
{
	return text.len && memmem(text.ptr, text.len, needle, strlen(needle));
}

struct str str_skip(struct str text, size_t count)
{
	if (count > text.len)
		count = text.len;
	return count ? (struct str){ text.ptr + count, text.len - count } : text;
}

static bool in_set(char byte, const char *set)
{
	return byte && strchr(set, byte);
}

struct str str_trim(struct str text)
{
	str_take(&text, BLANKS);
	while (text.len && in_set(text.ptr[text.len - 1], BLANKS))
		text.len--;
	return text;
}

bool str_eat_prefix(struct str *text, const char *prefix)
{
	size_t len = strlen(prefix);

	if (text->len < len || !str_is((struct str){ text->ptr, len }, prefix))
		return false;
	*text = str_skip(*text, len);
	return true;
}

bool str_eat_suffix(struct str *text, const char *suffix)
{
	size_t len = strlen(suffix);

	if (text->len < len || !str_is(str_skip(*text, text->len - len), suffix))
		return false;
	text->len -= len;
	return true;
}

bool str_cut(struct str text, char separator, struct str *before, struct str *after)
{
	const char *at = text.len ? memchr(text.ptr, separator, text.len) : NULL;
	size_t len = at ? (size_t)(at - text.ptr) : text.len;

	*before = (struct str){ text.ptr, len };
	*after = str_skip(text, len + 1);
	return at != NULL;
}

bool str_next(struct str *rest, char separator, struct str *piece)
{
	if (!rest->len)
		return false;
	str_cut(*rest, separator, piece, rest);
	return true;
}

bool str_next_line(struct str *rest, struct str *line)
{
	if (!str_next(rest, '\n', line))
		return false;
	if (line->len && line->ptr[line->len - 1] == '\r')
		line->len--;
	return true;
}

bool str_next_word(struct str *rest, struct str *word)
{
	str_take(rest, BLANKS);
	*word = str_take_until(rest, BLANKS);
	return word->len > 0;
}

static struct str take_while(struct str *rest, const char *set, bool inside)
{
	struct str taken = { rest->ptr, 0 };

	while (taken.len < rest->len && in_set(rest->ptr[taken.len], set) == inside)
		taken.len++;
	*rest = str_skip(*rest, taken.len);
	return taken;
}

struct str str_take(struct str *rest, const char *set)
{
	return take_while(rest, set, true);
}

struct str str_take_until(struct str *rest, const char *set)
{
	return take_while(rest, set, false);
}

bool str_to_uint(struct str text, unsigned base, uint64_t *out)
{
	uint64_t value = 0;

	for (size_t i = 0; i < text.len; i++) {
		unsigned char byte = text.ptr[i];
		unsigned digit = isdigit(byte) ? byte - '0' : tolower(byte) - 'a' + 10;

		if (!isalnum(byte) || digit >= base ||
		    __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	*out = value;
	return text.len > 0;
}

bool streq(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix)
{
	struct str slice = str_from(text);

	return str_eat_suffix(&slice, suffix);
}

bool consists_of(const char *text, const char *set)
{
	return *text && !text[strspn(text, set)];
}

char *lowercase(struct arena *arena, struct str text)
{
	char *copy = str_dup(arena, text);

	for (char *at = copy; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return copy;
}
