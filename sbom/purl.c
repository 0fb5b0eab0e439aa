#include "sbom/purl.h"

#include "base/memory/buf.h"
#include "base/text/encoding.h"
#include "base/text/pairs.h"
#include "sbom/packages/file_name.h"

#define MOST_QUALIFIERS 64

static int compare_keys(const void *left, const void *right)
{
	const char *a = *(const char *const *)left, *b = *(const char *const *)right;
	size_t a_len = strcspn(a, "="), b_len = strcspn(b, "=");

	return memcmp(a, b, a_len < b_len ? a_len : b_len) ?: COMPARE(a_len, b_len);
}

const char *purl_format(struct arena *arena, const struct purl *purl)
{
	AUTO(arena) scratch = { 0 };
	AUTO(buf) text = { 0 };
	struct strings qualifiers = { 0 };
	char separator = '?';

	buf_printf(&text, "pkg:%s/", purl->type);
	if (purl->namespace)
		buf_printf(&text, "%s/", percent_encode(&scratch, purl->namespace, ":/"));
	buf_puts(&text, percent_encode(&scratch, purl->name, ":"));
	if (purl->version)
		buf_printf(&text, "@%s", percent_encode(&scratch, purl->version, ":"));
	strings_extend(&scratch, &qualifiers, &purl->qualifiers);
	vec_sort(&qualifiers, compare_keys);
	vec_each (qualifier, &qualifiers) {
		struct str key, value;

		if (!str_cut(str_from(*qualifier), '=', &key, &value) || !value.len)
			continue;
		buf_printf(&text, "%c%.*s=%s", separator, STR_ARG(key),
			   percent_encode(&scratch, value.ptr, ":"));
		separator = '&';
	}
	if (purl->subpath)
		buf_printf(&text, "#%s", percent_encode(&scratch, purl->subpath, ":/"));
	return buf_keep(arena, &text).ptr;
}

/* Leaves *@out alone if @text is empty. */
static bool decode(struct arena *arena, struct str text, const char **out)
{
	return !text.len || (*out = percent_decode(arena, text)) != NULL;
}

static bool decode_segments(struct arena *arena, struct str text, bool is_subpath, const char **out)
{
	AUTO(buf) kept = { 0 };

	for (struct str segment; str_next(&text, '/', &segment);)
		if (segment.len && !(is_subpath && (str_is(segment, ".") || str_is(segment, ".."))))
			buf_printf(&kept, "%s%.*s", kept.len ? "/" : "", STR_ARG(segment));
	return decode(arena, buf_str(&kept), out);
}

static bool is_identifier(const char *word, const char *characters)
{
	return consists_of(word, characters) && strchr(LOWERCASE, *word);
}

/* Each parse_ function returns what is wrong, or NULL. */
static const char *parse_qualifiers(struct arena *arena, struct str text, struct strings *out)
{
	for (struct str pair, key, value; str_next(&text, '&', &pair);) {
		const char *decoded = NULL;

		str_cut(pair, '=', &key, &value);
		const char *name = lowercase(arena, key);

		if (pair.len && !is_identifier(name, LOWERCASE DIGITS ".-_"))
			return "a qualifier's key is malformed";
		if (!decode(arena, value, &decoded))
			return "a percent escape is broken";
		if (decoded && pairs_get(out, name))
			return "a qualifier is repeated";
		if (out->len == MOST_QUALIFIERS)
			return "it has too many qualifiers";
		if (decoded)
			strings_pushf(arena, out, "%s=%s", name, decoded);
	}
	return NULL;
}

static const char *parse_parts(struct arena *arena, struct str rest, struct purl *out)
{
	struct str subpath = take_last_field(&rest, '#'), qualifiers = take_last_field(&rest, '?');
	struct str scheme, type;

	if (!str_cut(rest, ':', &scheme, &rest) || !str_is_nocase(scheme, "pkg"))
		return "it does not start with \"pkg:\"";
	str_take(&rest, "/");
	type = str_take_until(&rest, "/");
	out->type = lowercase(arena, type);
	if (!is_identifier(out->type, LOWERCASE DIGITS ".-"))
		return "its type is malformed";
	while (str_eat_suffix(&rest, "/"))
		;
	/* Only an "@" in the last segment starts the version: npm's scopes begin with one. */
	struct str name = take_last_field(&rest, '/'), version = take_last_field(&name, '@');

	if (!name.len)
		return "it has no name";
	if (!decode(arena, name, &out->name) || !decode(arena, version, &out->version) ||
	    !decode_segments(arena, rest, false, &out->namespace) ||
	    !decode_segments(arena, subpath, true, &out->subpath))
		return "a percent escape is broken";
	return parse_qualifiers(arena, qualifiers, &out->qualifiers);
}

bool purl_decode(struct arena *arena, const char *text, struct purl *out, struct error *err)
{
	*out = (struct purl){ 0 };
	const char *problem = parse_parts(arena, str_from(text), out);

	if (problem)
		return fail(err, FAULT_INPUT, "\"%s\" is not a package URL: %s", text, problem);

	return true;
}
