#include "sbom/licenses/license.h"

#include "base/memory/buf.h"
#include "sbom/licenses/spelling.h"
#include "sbom/licenses/url.h"

#define ID_CHARACTERS LETTERS DIGITS ".-"
#define MAX_NESTING 20
/* Longer text is a licence rather than the names of some. */
#define MAX_NAMES_LEN 1000

const char *license_ref(struct arena *arena, struct str name)
{
	AUTO(buf) ref = { 0 };

	str_eat_prefix(&name, LICENSE_REF);
	while (name.len && ref.len < LICENSE_REF_MAX_LEN) {
		struct str word = str_take(&name, LETTERS DIGITS ".");
		struct str gap = str_take_until(&name, LETTERS DIGITS ".");

		if (word.len)
			buf_printf(&ref, "-%.*s", STR_ARG(word));
		if (str_contains(gap, "+"))
			buf_puts(&ref, "-or-later");
	}
	return arena_printf(arena, "LicenseRef%.*s", LICENSE_REF_MAX_LEN,
			    ref.len ? ref.data : "-unnamed");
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

	if (str_eat_prefix(&own, LICENSE_REF)) {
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

/* NULL unless @text is an SPDX expression. */
static const char *canonical(struct arena *arena, struct str text)
{
	AUTO(buf) out = { 0 };

	return copy_expression(&out, &text, 0) && !text.len ? buf_keep(arena, &out).ptr : NULL;
}

static const char *one_name(struct arena *arena, struct str text)
{
	return canonical(arena, text) ?: license_at_url(arena, text) ?: license_spelled(arena, text);
}

/* "or later" and "Library or Lesser" are parts of one name, and so is the "or 3" of "GPL 2 or 3".
 */
static bool continues_name(struct arena *arena, struct str before, struct str after)
{
	struct str words = license_words(arena, after), first = str_take_until(&words, " ");
	const struct strings continuations =
		STRINGS("any", "later", "newer", "above", "greater", "higher", "distribution",
			"disclaimer", "revised");

	if (str_eat_suffix(&before, "Library"))
		return true;
	if (license_word_is_number(first))
		return !license_words_begin_with(str_trim(words), str_from("bsd"));
	return !first.len || strings_contain(&continuations, str_dup(arena, first));
}

/* The parts of @text between each @separator that is outside brackets. */
static struct strings split(struct arena *arena, struct str text, const char *separator)
{
	size_t start = 0, len = strlen(separator);
	struct strings parts = { 0 };
	int depth = 0;

	for (size_t i = 0; i + len <= text.len; i++) {
		struct str part = { text.ptr + start, i - start };

		depth += (text.ptr[i] == '(') - (text.ptr[i] == ')');
		if (depth || i <= start ||
		    !str_is_nocase((struct str){ text.ptr + i, len }, separator) ||
		    continues_name(arena, part, str_skip(text, i + len)))
			continue;
		strings_push(arena, &parts, str_dup(arena, str_trim(part)));
		start = i + len;
	}
	strings_push(arena, &parts, str_dup(arena, str_trim(str_skip(text, start))));
	return parts;
}

/* Names side by side, as old Alpine packages have them. All apply, and all must be known. */
static const char *listed_names(struct arena *arena, struct str text, const char *separator)
{
	struct strings names = split(arena, text, separator);

	vec_each (name, &names)
		if (!(*name = one_name(arena, str_from(*name))))
			return NULL;
	return license_join(arena, &names, "AND");
}

static const char *several_names(struct arena *arena, struct str text, int depth);

/* Those of @parts that are unknown become LicenseRef-s, but not all of them. */
static const char *joined_names(struct arena *arena, struct strings parts, const char *joint,
				int depth)
{
	bool is_any_known = false;

	vec_each (part, &parts) {
		const char *known = several_names(arena, str_from(*part), depth + 1);

		is_any_known |= known != NULL;
		*part = known ?: license_ref(arena, str_from(*part));
	}
	return is_any_known ? license_join(arena, &parts, joint) : NULL;
}

/* "GPLv2+ and (BSD or ASL 2.0)". NULL if no licence in it is known. */
static const char *several_names(struct arena *arena, struct str text, int depth)
{
	static const char *const joints[][2] = {
		{ " or ", "OR" },      { " | ", "OR" },	 { " and ", "AND" },
		{ " and/or ", "AND" }, { " & ", "AND" },
	};
	const char *name = one_name(arena, text);

	if (name || depth > MAX_NESTING / 2)
		return name;
	for (size_t i = 0; i < ARRAY_LEN(joints); i++) {
		struct strings parts = split(arena, text, joints[i][0]);

		if (parts.len > 1)
			return joined_names(arena, parts, joints[i][1], depth);
	}
	struct str inner = text;

	if (str_eat_prefix(&inner, "(") && str_eat_suffix(&inner, ")"))
		return several_names(arena, str_trim(inner), depth + 1);
	/* In "A, B or C" the comma means "or" too, so it is understood only on its own. */
	return (depth ? NULL : listed_names(arena, text, ",")) ?: listed_names(arena, text, " ");
}

static struct str without_preamble(struct str text)
{
	static const char *const preambles[] = { "dual licensed", "dual-licensed", "dual license" };

	for (size_t i = 0; i < ARRAY_LEN(preambles); i++) {
		struct str start = { text.ptr, strlen(preambles[i]) };

		if (text.len > start.len && str_is_nocase(start, preambles[i])) {
			text = str_skip(text, start.len);
			str_take(&text, " -:,");
			str_eat_prefix(&text, "under ");
		}
	}
	return text;
}

const char *license_expression(struct arena *arena, struct str declared)
{
	struct str text = str_trim(declared);
	AUTO(arena) scratch = { 0 };

	if (!text.len)
		return NULL;
	const char *expression = canonical(&scratch, text);

	/* What comes of the names is checked in turn, since it may nest too deeply. */
	if (!expression && text.len <= MAX_NAMES_LEN)
		expression = canonical(
			&scratch, str_from(several_names(&scratch, without_preamble(text), 0)));
	return arena_strdup(arena, expression) ?: license_ref(arena, text);
}

const char *license_of_name_or_url(struct arena *arena, const char *name, const char *url)
{
	const char *named = license_expression(arena, str_from(name));
	const char *linked = license_at_url(arena, str_from(url));

	if (!named || !linked)
		return named ?: license_expression(arena, str_from(url));
	if (!strstr(named, LICENSE_REF))
		return named;
	/* The address settles which version "Apache License" is, but not what "Example EULA" is. */
	AUTO(arena) scratch = { 0 };
	struct strings versions =
		license_versions(&scratch, license_words(&scratch, str_from(name)));

	return strings_contain(&versions, linked)
		       ? linked
		       : license_join(arena, &STRINGS(named, linked), "AND");
}

const char *license_grouped(struct arena *arena, const char *expression)
{
	int depth = 0;

	for (const char *at = expression; *at; at++) {
		depth += (*at == '(') - (*at == ')');
		if (!depth && starts_with(at, " OR "))
			return arena_printf(arena, "(%s)", expression);
	}
	return expression;
}

const char *license_join(struct arena *arena, const struct strings *expressions, const char *joint)
{
	struct strings parts = { 0 };

	strings_extend(arena, &parts, expressions);
	strings_sort_unique(&parts);
	if (parts.len > 1 && streq(joint, "AND"))
		vec_each (part, &parts)
			*part = license_grouped(arena, *part);
	return parts.len ? strings_join(arena, &parts, arena_printf(arena, " %s ", joint)) : NULL;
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
