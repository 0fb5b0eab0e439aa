#include "base/toml/toml.h"

#include "base/text/path.h"
#include "base/text/suggest.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "base/toml/advice.h"

#include <inttypes.h>

#define MAX_KEY_DEPTH 64
#define MAX_INLINE_DEPTH 16
#define MAX_VALUES 2000000
#define MAX_TABLES 200000

static void skip_string(struct str *rest)
{
	char quote = *rest->ptr;
	const char *triple = quote == '"' ? "\"\"\"" : "'''";
	bool multiline = str_eat_prefix(rest, triple);

	if (!multiline)
		*rest = str_skip(*rest, 1);
	while (rest->len) {
		if (multiline && str_eat_prefix(rest, triple)) {
			str_take(rest, triple); /* the content may end in quotes */
			return;
		}
		char byte = *rest->ptr;

		*rest = str_skip(*rest, byte == '\\' && quote == '"' ? 2 : 1);
		if (!multiline && (byte == quote || byte == '\n'))
			return;
	}
}

/* Upper bounds, from the punctuation outside strings and comments. */
struct census {
	long key_parts, open_braces, values, tables;
	bool in_line; /* past its leading blanks */
};

static void count_byte(struct census *census, char byte)
{
	census->key_parts = byte == '\n' || byte == ',' ? 0 : census->key_parts + (byte == '.');
	census->open_braces += (byte == '{') - (byte == '}');
	census->values += byte == '=' || byte == ',' || byte == '[';
	census->tables += byte == '.' || (byte == '[' && !census->in_line);
	census->in_line = byte != '\n' && (census->in_line || (byte != ' ' && byte != '\t'));
}

/*
 * toml++ recurses once for each part of a dotted key, without a limit, and would crash; each
 * inline table starts another key. It also searches its list of tables from the start.
 */
static bool check_census(const struct census *census, struct error *err)
{
	if (census->key_parts > MAX_KEY_DEPTH)
		return fail(err, FAULT_INPUT, "a key has more than %d dotted parts", MAX_KEY_DEPTH);
	if (census->open_braces > MAX_INLINE_DEPTH)
		return fail(err, FAULT_INPUT, "more than %d { are open at once", MAX_INLINE_DEPTH);
	if (census->values > MAX_VALUES)
		return fail(err, FAULT_INPUT, "there are more than %d values", MAX_VALUES);
	return census->tables <= MAX_TABLES ||
	       fail(err, FAULT_INPUT, "there are more than %d headers and dotted keys", MAX_TABLES);
}

static bool check_limits(const char *file, struct str rest, struct error *err)
{
	for (struct census census = { 0 }; rest.len;) {
		char byte = *rest.ptr;

		if (byte == '"' || byte == '\'') {
			skip_string(&rest);
		} else if (byte == '#') {
			str_take_until(&rest, "\n");
		} else {
			count_byte(&census, byte);
			if (!check_census(&census, err))
				return fail_within(err, "%s", file);
			rest = str_skip(rest, 1);
		}
	}
	return true;
}

bool toml_parse(struct arena *arena, const char *file, struct str text, struct toml *out,
		struct error *err)
{
	if (!check_limits(file, text, err))
		return false;
	const char *problem =
		toml_convert(arena, arena_strdup(arena, file), text.ptr, text.len, out);

	if (!problem)
		return true;
	struct toml_advice advice = toml_advise(text, out->line, out->column, problem);

	toml_fail(out, err, "%s", advice.cause);
	return fail_hint(err, "%s", advice.hint);
}

bool toml_load(struct arena *arena, const char *path, struct toml *out, struct error *err)
{
	struct str text;

	return text_read_file(arena, path, TOML_MAX_SIZE, &text, err) &&
	       toml_parse(arena, path, text, out, err);
}

const struct toml *toml_get(const struct toml *table, const char *key)
{
	if (!table || table->type != TOML_TABLE)
		return NULL;
	vec_each (member, table)
		if (streq(member->key, key))
			return member;
	return NULL;
}

const char *toml_text(const struct toml *table, const char *key)
{
	const struct toml *value = toml_get(table, key);

	return value && value->type == TOML_STRING ? value->string : NULL;
}

static bool expect(const struct toml *value, enum toml_type type, const char *wanted,
		   struct error *err)
{
	static const char *const names[] = { "a table",	 "a list",	     "a string",
					     "a number", "a decimal number", "true or false",
					     "a date" };

	return value->type == type || toml_fail(value, err, "\"%s\" must be %s, not %s", value->key,
						wanted, names[value->type]);
}

static bool fail_unknown_key(struct arena *arena, const struct toml *table,
			     const struct toml *member, const struct toml_field *fields,
			     struct error *err)
{
	struct strings keys = { 0 };

	for (; fields->key; fields++)
		strings_push(arena, &keys, fields->key);
	const char *near = suggest(arena, member->key, &keys);

	toml_fail(member, err, "unknown key \"%s\"%s", member->key,
		  table->key ? arena_printf(arena, " in [%s]", table->key) : "");
	return near ? fail_hint(err, "did you mean %s?", near)
		    : fail_hint(err, "the keys here are %s", strings_join(arena, &keys, ", "));
}

bool toml_read(struct arena *arena, const struct toml *table, const struct toml_field *fields,
	       struct error *err)
{
	if (!expect(table, TOML_TABLE, "a table", err))
		return false;
	vec_each (member, table) {
		const struct toml_field *field = fields;

		while (field->key && !streq(field->key, member->key))
			field++;
		if (!field->key)
			return fail_unknown_key(arena, table, member, fields, err);
		if (!field->read(arena, member, field->out, err))
			return false;
	}
	for (; fields->key; fields++)
		if (fields->required && !toml_get(table, fields->key))
			return table->key ? toml_fail(table, err, "[%s] needs the key \"%s\"",
						      table->key, fields->key)
					  : toml_fail(table, err, "\"%s\" is missing", fields->key);
	return true;
}

bool toml_read_text(struct arena *arena UNUSED, const struct toml *value, void *out,
		    struct error *err)
{
	*(const char **)out = value->string;
	return expect(value, TOML_STRING, "a string in quotes", err);
}

bool toml_read_texts(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	struct strings *list = out;

	if (!expect(value, TOML_ARRAY, "a list such as [\"a\", \"b\"]", err))
		return false;
	*list = (struct strings){ 0 };
	vec_each (item, value) {
		if (!expect(item, TOML_STRING, "a list of strings", err))
			return false;
		strings_push(arena, list, item->string);
	}
	return true;
}

bool toml_read_flag(struct arena *arena UNUSED, const struct toml *value, void *out,
		    struct error *err)
{
	*(bool *)out = value->truth;
	return expect(value, TOML_BOOL, "true or false, without quotes", err);
}

bool toml_read_uint(struct arena *arena UNUSED, const struct toml *value, void *out,
		    struct error *err)
{
	*(uint64_t *)out = value->integer;
	return expect(value, TOML_INTEGER, "a whole number", err) &&
	       (value->integer >= 0 ||
		toml_fail(value, err, "\"%s\" cannot be negative", value->key));
}

bool toml_read_size(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	if (value->type == TOML_INTEGER)
		return toml_read_uint(arena, value, out, err);
	return expect(value, TOML_STRING, "a size such as \"512MiB\"", err) &&
	       (size_parse(value->string, out, err) || toml_fail_within(value, err));
}

bool toml_read_duration(struct arena *arena UNUSED, const struct toml *value, void *out,
			struct error *err)
{
	return expect(value, TOML_STRING, "a duration with a unit, such as \"90s\"", err) &&
	       (duration_parse(value->string, out, err) || toml_fail_within(value, err));
}

bool toml_read_mode(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	uint64_t mode = value->integer;

	if (value->type == TOML_INTEGER && !value->is_octal) {
		toml_fail(value, err, "the mode %" PRId64 " is ambiguous: TOML reads it as decimal",
			  value->integer);
		const char *typed = arena_printf(arena, "%" PRId64, value->integer);
		const char *meant =
			strlen(typed) <= 4 && consists_of(typed, "01234567") ? typed : "644";

		return fail_hint(err, "write it in octal, as %s = \"0%s\" or %s = 0o%s", value->key,
				 meant, value->key, meant);
	}
	struct str digits = str_trim(str_from(value->string));

	str_eat_prefix(&digits, "0o");
	if ((!value->is_octal && !str_to_uint(digits, 8, &mode)) || mode > 07777)
		return toml_fail(value, err, "\"%s\" must be an octal mode such as \"0644\"",
				 value->key);
	*(int *)out = (int)mode;
	return true;
}

bool toml_read_sha256(struct arena *arena UNUSED, const struct toml *value, void *out,
		      struct error *err)
{
	struct str hex = str_trim(str_from(value->string));

	str_eat_prefix(&hex, "sha256:");
	return digest_parse_hex(hex, out) ||
	       toml_fail(value, err, "\"%s\" must be 64 hexadecimal digits", value->key);
}

bool toml_read_image_path(struct arena *arena, const struct toml *value, void *out,
			  struct error *err)
{
	if (!expect(value, TOML_STRING, "a path in quotes", err))
		return false;
	if (*value->string != '/')
		return toml_fail(value, err, "\"%s\" must be an absolute path, such as \"/%s\"",
				 value->key, value->string);
	return path_normalize(arena, value->string, out, err) || toml_fail_within(value, err);
}

bool toml_read_pairs(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	if (!expect(value, TOML_TABLE, "a table such as { NAME = \"value\" }", err))
		return false;
	vec_each (member, value) {
		if (member->type == TOML_TABLE) {
			toml_fail(member, err, "a name with dots needs quotes");
			return fail_hint(err, "write \"%s.…\" = \"value\"", member->key);
		}
		if (!expect(member, TOML_STRING, "a string in quotes", err))
			return false;
		if (!*member->key || strchr(member->key, '='))
			return toml_fail(member, err, "a name cannot be empty or hold \"=\"");
		strings_pushf(arena, out, "%s=%s", member->key, member->string);
	}
	return true;
}

bool toml_read_any(struct arena *arena UNUSED, const struct toml *value, void *out,
		   struct error *err UNUSED)
{
	*(const struct toml **)out = value;
	return true;
}

bool toml_read_table(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	*(const struct toml **)out = value;
	return expect(value, TOML_TABLE, arena_printf(arena, "one table, written [%s]", value->key),
		      err);
}

bool toml_read_tables(struct arena *arena, const struct toml *value, void *out, struct error *err)
{
	const char *wanted = arena_printf(arena, "tables, each written [[%s]]", value->key);

	if (!expect(value, TOML_ARRAY, wanted, err))
		return false;
	vec_each (item, value)
		if (!expect(item, TOML_TABLE, wanted, err))
			return false;
	*(const struct toml **)out = value;
	return true;
}

void toml_write_string(struct buf *out, const char *text)
{
	buf_putc(out, '"');
	for (; *text; text++) {
		if ((unsigned char)*text < 0x20 || *text == 0x7f) {
			buf_printf(out, "\\u%04x", *text);
			continue;
		}
		if (*text == '"' || *text == '\\')
			buf_putc(out, '\\');
		buf_putc(out, *text);
	}
	buf_putc(out, '"');
}
