#include "runtime/kubernetes/yaml.h"

#include "base/text/text.h"

#define INDENT 2
#define WORD_BYTES LETTERS DIGITS "._/-:@"

/* Only text that no version of YAML reads as anything else goes without quotes. */
static bool is_plain(const char *text)
{
	static const char *const keywords[] = { "y",   "n",    "yes",	"no",  "on",
						"off", "true", "false", "null" };

	for (size_t i = 0; i < ARRAY_LEN(keywords); i++)
		if (str_is_nocase(str_from(text), keywords[i]))
			return false;
	return consists_of(text, WORD_BYTES) && strchr(LETTERS "/", *text) && !ends_with(text, ":");
}

static uint32_t take_code_point(struct str *rest)
{
	size_t len = utf8_sequence_len(*rest);
	uint32_t point = (uint8_t)*rest->ptr;

	if (len > 1)
		point &= 0xffU >> (len + 1);
	for (size_t i = 1; i < len; i++)
		point = point << 6 | ((uint8_t)rest->ptr[i] & 0x3f);
	*rest = str_skip(*rest, len ?: 1);
	return len ? point : 0xfffd;
}

/* All beyond ASCII is escaped, since YAML takes some of it for line breaks. */
static void write_text(struct buf *out, const char *text)
{
	if (is_plain(text)) {
		buf_puts(out, text);
		return;
	}
	buf_putc(out, '"');
	for (struct str rest = str_from(text); rest.len;) {
		uint32_t point = take_code_point(&rest);

		if (point == '"' || point == '\\' || point == '\n')
			buf_printf(out, "\\%c", point == '\n' ? 'n' : (char)point);
		else if (point >= ' ' && point <= '~')
			buf_putc(out, (char)point);
		else
			buf_printf(out, point > 0xffff ? "\\U%08x" : "\\u%04x", point);
	}
	buf_putc(out, '"');
}

/* Whole lines of printable ASCII, which a literal block holds as they are. */
static bool is_block(const char *text)
{
	for (const char *at = text; *at; at++)
		if (*at != '\n' && (*at < ' ' || *at > '~'))
			return false;
	return ends_with(text, "\n") && !ends_with(text, "\n\n") && !strchr(BLANKS, *text);
}

static void write_scalar(struct buf *out, const cJSON *value, int depth)
{
	AUTO(arena) scratch = { 0 };
	struct str line;

	if (!cJSON_IsString(value)) {
		buf_put_str(out, json_print(&scratch, value));
	} else if (is_block(value->valuestring)) {
		buf_putc(out, '|');
		for (struct str rest = str_from(value->valuestring); str_next_line(&rest, &line);)
			buf_printf(out, "\n%*s%.*s", depth * INDENT, "", STR_ARG(line));
	} else {
		write_text(out, value->valuestring);
	}
	buf_putc(out, '\n');
}

/* The cursor stands where the first item begins. */
static void write_items(struct buf *out, const cJSON *container, int depth)
{
	bool is_list = cJSON_IsArray(container);

	json_each (item, container) {
		if (item != container->child)
			buf_printf(out, "%*s", depth * INDENT, "");
		if (is_list) {
			buf_puts(out, "- ");
		} else {
			write_text(out, item->string);
			if (item->child)
				buf_printf(out, ":\n%*s", (depth + 1) * INDENT, "");
			else
				buf_puts(out, ": ");
		}
		if (item->child)
			write_items(out, item, depth + 1);
		else
			write_scalar(out, item, depth + 1);
	}
}

struct str kubernetes_yaml(struct arena *arena, const cJSON *objects)
{
	AUTO(buf) out = { 0 };

	json_each (object, objects) {
		if (out.len)
			buf_puts(&out, "---\n");
		write_items(&out, object, 0);
	}
	return buf_keep(arena, &out);
}
