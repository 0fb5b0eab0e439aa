#include "sbom/purl.h"

#include "base/buf.h"
#include "base/encoding.h"

static int compare_keys(const void *left, const void *right)
{
	AUTO(arena) scratch = { 0 };
	const char *a = *(const char *const *)left, *b = *(const char *const *)right;

	return strcmp(arena_copy(&scratch, a, strcspn(a, "=")),
		      arena_copy(&scratch, b, strcspn(b, "=")));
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
