/* A channel's repodata.json. It may be hundreds of megabytes, so it is walked and not parsed. */
#include "builder/inputs/step/indexes/formats.h"

/* Takes a string, an object or array with all that it holds, or any other value. */
static struct str take_value(struct str *rest)
{
	size_t depth = 0, len = 0;
	bool is_quoted = false;

	for (; len < rest->len; len++) {
		char byte = rest->ptr[len];

		if (is_quoted) {
			len += byte == '\\' && len + 1 < rest->len;
			is_quoted = byte != '"';
		} else if (!depth && (byte == ',' || byte == ':' || byte == '}' || byte == ']')) {
			break;
		} else {
			is_quoted = byte == '"';
			depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
		}
	}
	struct str value = { rest->ptr, len };

	*rest = str_skip(*rest, len);
	return str_trim(value);
}

/* @rest starts after the object's brace. */
static bool next_member(struct str *rest, struct str *name, struct str *value)
{
	str_eat_prefix(rest, ",");
	*name = take_value(rest);
	if (!str_eat_prefix(name, "\"") || !str_eat_suffix(name, "\"") ||
	    !str_eat_prefix(rest, ":"))
		return false;
	*value = take_value(rest);
	return true;
}

static void cut_packages(const struct index *index, struct str object, struct buf *out)
{
	const char *separator = "";

	buf_putc(out, '{');
	str_eat_prefix(&object, "{");
	for (struct str name, value; next_member(&object, &name, &value);) {
		if (!map_get_str(&index->taken->files, name))
			continue;
		buf_printf(out, "%s\n\"%.*s\":%.*s", separator, STR_ARG(name), STR_ARG(value));
		separator = ",";
	}
	buf_putc(out, '}');
}

bool cut_conda_repodata(const struct index *index, struct buf *out)
{
	struct str rest = str_trim(index->text);
	const char *separator = "";

	if (!str_eat_prefix(&rest, "{"))
		return false;
	buf_putc(out, '{');
	for (struct str name, value; next_member(&rest, &name, &value); separator = ",\n") {
		buf_printf(out, "%s\"%.*s\":", separator, STR_ARG(name));
		if (str_is(name, "packages") || str_is(name, "packages.conda"))
			cut_packages(index, value, out);
		else
			buf_put_str(out, str_is(name, "removed") ? str_from("[]") : value);
	}
	buf_puts(out, "}\n");
	return str_is(rest, "}");
}
