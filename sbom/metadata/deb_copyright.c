#include "sbom/metadata/deb_copyright.h"

#include "base/memory/buf.h"
#include "sbom/licenses/license.h"
#include "sbom/metadata/deb822.h"

/* Past either, a line becomes one LicenseRef-: each comma may add a level of brackets. */
#define MAX_CLAUSES 1000
#define MAX_REGROUPINGS 16

/* Names of the format's own list that SPDX spells otherwise. */
static const char *const renamed[][2] = {
	{ "expat", "MIT" },
	{ "cc0", "CC0-1.0" },
	{ "gfdl-niv-1.1", "GFDL-1.1-no-invariants" },
	{ "gfdl-niv-1.2", "GFDL-1.2-no-invariants" },
	{ "gfdl-niv-1.3", "GFDL-1.3-no-invariants" },
	{ "zope-2.1", "ZPL-2.1" },
};

/* NULL without an exact equal. The format holds "2" and "2.0" to be one version. */
static const char *spdx_name(struct arena *arena, struct str name)
{
	const char *plus = str_eat_suffix(&name, "+") ? "+" : "";

	for (size_t i = 0; i < ARRAY_LEN(renamed); i++)
		if (str_is_nocase(name, renamed[i][0]))
			name = str_from(renamed[i][1]);
	for (int with_zero = 0; with_zero < 2 && !str_contains(name, " "); with_zero++) {
		const char *id = license_expression(
			arena, str_from(arena_printf(arena, "%.*s%s%s", STR_ARG(name),
						     with_zero ? ".0" : "", plus)));

		if (id && !starts_with(id, "LicenseRef-") && *id != '(')
			return id;
	}
	return NULL;
}

/* "GPL-2+", or "Apache-2.0 with LLVM exception". */
static const char *translate_term(struct arena *arena, struct str term)
{
	struct str rest = term, name, with, keyword;

	str_next_word(&rest, &name);
	const char *id = spdx_name(arena, name), *exception = NULL;

	if (id && !str_next_word(&rest, &with))
		return id;
	if (id && str_is_nocase(with, "with") && str_next_word(&rest, &keyword) &&
	    (!rest.len || str_is_nocase(str_trim(rest), "exception")))
		exception = license_exception_id(keyword)
				    ?: license_exception_id(str_from(arena_printf(
					       arena, "%.*s-exception", STR_ARG(keyword))));
	return exception ? arena_printf(arena, "%s WITH %s", id, exception)
			 : license_ref(arena, term);
}

static const char *operator_of(struct str word)
{
	return str_is_nocase(word, "or") ? " OR " : str_is_nocase(word, "and") ? " AND " : NULL;
}

/* Both grammars let "and" bind more tightly than "or". NULL if there is no name in it. */
static const char *translate_clause(struct arena *arena, struct str clause)
{
	AUTO(buf) out = { 0 };
	const char *joint = "";

	while (str_trim(clause).len) {
		struct str term = { 0 }, word = { 0 };

		while (str_next_word(&clause, &word) && !operator_of(word)) {
			term.ptr = term.ptr ?: word.ptr;
			term.len = word.ptr + word.len - term.ptr;
		}
		if (term.len)
			buf_printf(&out, "%s%s", out.len ? joint : "", translate_term(arena, term));
		joint = operator_of(word) ?: " AND ";
	}
	return out.len ? buf_keep(arena, &out).ptr : NULL;
}

static const char *grouped(struct arena *arena, const char *expression)
{
	return strstr(expression, " OR ") ? arena_printf(arena, "(%s)", expression) : expression;
}

/* A comma lowers the operator after it: "A or B, and C" is "(A OR B) AND C". */
static const char *translate(struct arena *arena, struct str synopsis)
{
	const char *expression = NULL;
	unsigned clauses = 0, regroupings = 0;

	for (struct str rest = synopsis, clause; str_next(&rest, ',', &clause);) {
		struct str ahead = clause, first;

		regroupings += expression && strstr(expression, " OR ");
		if (++clauses > MAX_CLAUSES || regroupings > MAX_REGROUPINGS)
			return license_ref(arena, synopsis);
		str_next_word(&ahead, &first);
		const char *part = translate_clause(arena, clause);

		if (part && expression)
			part = arena_printf(arena, "%s%s%s", grouped(arena, expression),
					    operator_of(first) ?: " AND ", grouped(arena, part));
		expression = part ?: expression;
	}
	return expression;
}

const char *copyright_license(struct arena *arena, struct str text)
{
	AUTO(arena) scratch = { 0 };
	struct strings synopses = { 0 }, parts = { 0 };
	struct str stanza;

	if (!deb822_next_stanza(&text, &stanza))
		return NULL;
	struct str format = deb822_get(stanza, "Format");

	if (!str_contains(format, "copyright-format") && !str_contains(format, "dep5"))
		return NULL;
	/* Only the header and paragraphs about files state a licence. The rest are texts. */
	for (bool is_header = true; is_header || deb822_next_stanza(&text, &stanza);
	     is_header = false) {
		bool is_about_files = is_header;
		struct str synopsis = { 0 };

		for (struct str name, value; deb822_next_field(&stanza, &name, &value);) {
			is_about_files |= str_is_nocase(name, "Files");
			/* After an empty first line comes the text, not a name. */
			if (str_is_nocase(name, "License") &&
			    !memchr(name.ptr, '\n', value.ptr - name.ptr))
				synopsis = deb822_first_line(value);
		}
		if (is_about_files && synopsis.len)
			strings_push(&scratch, &synopses, str_dup(&scratch, synopsis));
	}
	strings_sort_unique(&synopses);
	vec_each (synopsis, &synopses) {
		const char *part = translate(&scratch, str_from(*synopsis));

		if (part)
			strings_push(&scratch, &parts, part);
	}
	strings_sort_unique(&parts);
	vec_each (part, &parts)
		*part = parts.len > 1 ? grouped(&scratch, *part) : *part;
	return parts.len ? strings_join(arena, &parts, " AND ") : NULL;
}
