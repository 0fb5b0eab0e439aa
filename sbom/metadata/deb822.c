#include "sbom/metadata/deb822.h"

static bool is_indented(struct str line)
{
	return line.len && (*line.ptr == ' ' || *line.ptr == '\t');
}

bool deb822_next_stanza(struct str *rest, struct str *stanza)
{
	*stanza = (struct str){ 0 };
	for (struct str line; str_next_line(rest, &line);) {
		if (line.len && (!is_indented(line) || str_trim(line).len)) {
			stanza->ptr = stanza->ptr ?: line.ptr;
			stanza->len = line.ptr + line.len - stanza->ptr;
		} else if (stanza->ptr) {
			break;
		}
	}
	return stanza->ptr != NULL;
}

bool deb822_next_field(struct str *stanza, struct str *name, struct str *value)
{
	for (struct str line; str_next_line(stanza, &line);) {
		if (!line.len || *line.ptr == '#' || is_indented(line) ||
		    !str_cut(line, ':', name, value))
			continue;
		while (is_indented(*stanza) && str_next_line(stanza, &line))
			value->len = line.ptr + line.len - value->ptr;
		*value = str_trim(*value);
		return true;
	}
	return false;
}

struct str deb822_get(struct str stanza, const char *name)
{
	for (struct str key, value; deb822_next_field(&stanza, &key, &value);)
		if (str_is_nocase(key, name))
			return value;
	return str_from("");
}

struct str deb822_first_line(struct str value)
{
	return str_trim(str_take_until(&value, "\n"));
}

const char *deb822_unfold(struct arena *arena, struct str value)
{
	if (!value.len)
		return NULL;
	char *text = str_dup(arena, value), *end = text;

	if (!strpbrk(text, "\t\r\n") && !strstr(text, "  "))
		return text;
	for (struct str word; str_next_word(&value, &word);) {
		if (end != text)
			*end++ = ' ';
		end = mempcpy(end, word.ptr, word.len);
	}
	*end = '\0';
	return text;
}
