#include "sbom/licenses/license.h"

#include "base/memory/buf.h"
#include "sbom/licenses/list.h"

#include <strings.h>

#define REF_PREFIX "LicenseRef-"
#define ID_CHARACTERS LETTERS DIGITS ".-"
#define MAX_REF_LEN 80
#define MAX_NESTING 20

static int compare_id(const void *key, const void *item)
{
	const struct str *name = key;
	const char *id = *(const char *const *)item;

	return strncasecmp(name->ptr, id, name->len) ?: -(strlen(id) > name->len);
}

static const char *find_id(struct str name, const char *const *ids, size_t count)
{
	const char *const *found =
		name.len ? bsearch(&name, ids, count, sizeof(*ids), compare_id) : NULL;

	return found ? *found : NULL;
}

const char *license_id(struct str name)
{
	return find_id(name, spdx_licenses, spdx_license_count);
}

const char *license_exception_id(struct str name)
{
	return find_id(name, spdx_exceptions, spdx_exception_count);
}

const char *license_ref(struct arena *arena, struct str name)
{
	AUTO(buf) ref = { 0 };

	str_eat_prefix(&name, REF_PREFIX);
	while (name.len && ref.len < MAX_REF_LEN) {
		struct str word = str_take(&name, LETTERS DIGITS ".");
		struct str gap = str_take_until(&name, LETTERS DIGITS ".");

		if (word.len)
			buf_printf(&ref, "-%.*s", STR_ARG(word));
		if (str_contains(gap, "+"))
			buf_puts(&ref, "-or-later");
	}
	return arena_printf(arena, "LicenseRef%.*s", MAX_REF_LEN, ref.len ? ref.data : "-unnamed");
}

static struct str take_token(struct str *rest)
{
	str_take(rest, BLANKS);
	if (rest->len && (*rest->ptr == '(' || *rest->ptr == ')')) {
		*rest = str_skip(*rest, 1);
		return (struct str){ rest->ptr - 1, 1 };
	}
	return str_take_until(rest, BLANKS "()");
}

static bool eat_token(struct str *rest, const char *wanted)
{
	struct str ahead = *rest;

	if (!str_is_nocase(take_token(&ahead), wanted))
		return false;
	*rest = ahead;
	return true;
}

static bool copy_license(struct buf *out, struct str name)
{
	AUTO(arena) scratch = { 0 };
	struct str own = name;

	if (str_eat_prefix(&own, REF_PREFIX)) {
		buf_put_str(out, name);
		return consists_of(str_dup(&scratch, own), ID_CHARACTERS);
	}
	bool or_later = str_eat_suffix(&name, "+");
	/* SPDX defines the deprecated "GPL-2.0" and "GPL-2.0+" as these. */
	const char *renamed = license_id(str_from(
		arena_printf(&scratch, "%.*s-%s", STR_ARG(name), or_later ? "or-later" : "only")));

	if (renamed)
		buf_puts(out, renamed);
	else if (license_id(name))
		buf_printf(out, "%s%s", license_id(name), or_later ? "+" : "");
	return renamed || license_id(name);
}

static bool copy_expression(struct buf *out, struct str *rest, int depth);

static bool copy_term(struct buf *out, struct str *rest, int depth)
{
	if (eat_token(rest, "(")) {
		buf_putc(out, '(');
		bool valid = depth < MAX_NESTING && copy_expression(out, rest, depth + 1) &&
			     eat_token(rest, ")");

		buf_putc(out, ')');
		return valid;
	}
	if (!copy_license(out, take_token(rest)))
		return false;
	if (!eat_token(rest, "WITH"))
		return true;
	const char *exception = license_exception_id(take_token(rest));

	if (exception)
		buf_printf(out, " WITH %s", exception);
	return exception != NULL;
}

static bool copy_expression(struct buf *out, struct str *rest, int depth)
{
	while (copy_term(out, rest, depth)) {
		if (eat_token(rest, "AND"))
			buf_puts(out, " AND ");
		else if (eat_token(rest, "OR"))
			buf_puts(out, " OR ");
		else
			return true;
	}
	return false;
}

const char *license_expression(struct arena *arena, struct str declared)
{
	struct str rest = str_trim(declared);
	AUTO(buf) canonical = { 0 };

	if (!rest.len)
		return NULL;
	if (copy_expression(&canonical, &rest, 0) && !rest.len)
		return buf_keep(arena, &canonical).ptr;
	return license_ref(arena, str_trim(declared));
}

struct strings license_terms(struct arena *arena, const char *expression)
{
	struct strings terms = { 0 };
	struct str rest = str_from(expression);

	for (struct str token; (token = take_token(&rest)).len;) {
		if (str_is(token, "WITH"))
			take_token(&rest);
		else if (!strchr("()", *token.ptr) && !str_is(token, "AND") && !str_is(token, "OR"))
			strings_push(arena, &terms, str_dup(arena, token));
	}
	strings_sort_unique(&terms);
	return terms;
}

void license_collect_refs(struct arena *arena, const char *expression, struct strings *refs)
{
	for (const char *at = expression ?: ""; (at = strstr(at, REF_PREFIX));) {
		size_t len = strspn(at, ID_CHARACTERS);

		strings_push(arena, refs, arena_copy(arena, at, len));
		at += len;
	}
}
