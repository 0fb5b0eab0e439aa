#include "sbom/metadata/deb_copyright.h"

#include "base/memory/buf.h"
#include "sbom/licenses/license.h"
#include "sbom/licenses/prose.h"
#include "sbom/metadata/deb822.h"

/* Past either, a line becomes one LicenseRef-: each comma may add a level of brackets. */
#define MAX_CLAUSES 1000
#define MAX_REGROUPINGS 16

/* What a copyright file says beyond its short names. */
struct copyright {
	struct arena *arena;
	bool means_perls_artistic; /* "Artistic" has no version, but the file points to the text */
};

/* "GPL-2+", or "Apache-2.0 with LLVM exception". */
static const char *translate_term(const struct copyright *file, struct str term)
{
	struct arena *arena = file->arena;
	struct str name = str_from(lowercase(arena, term));

	if (str_is_nocase(term, "Artistic") && file->means_perls_artistic)
		return "Artistic-1.0-Perl";
	if (str_eat_prefix(&name, "gfdl-niv-")) {
		const char *reach = str_eat_suffix(&name, "+") ? "or-later" : "only";

		return license_id(str_from(arena_printf(arena, "GFDL-%.*s-no-invariants-%s",
							STR_ARG(name), reach)))
			       ?: license_ref(arena, term);
	}
	/* A short name has no spaces, so "LGPLv3+_or_GPLv2+" has to do without. */
	char *spaced = str_dup(arena, term);

	for (char *at = spaced; (at = strstr(at, "_or_"));)
		at[0] = at[strlen("_or")] = ' ';
	return license_expression(arena, str_from(spaced)) ?: license_ref(arena, term);
}

static const char *operator_of(struct str word)
{
	return str_is_nocase(word, "or") ? " OR " : str_is_nocase(word, "and") ? " AND " : NULL;
}

/* Both grammars let "and" bind more tightly than "or". NULL if there is no name in it. */
static const char *translate_clause(const struct copyright *file, struct str clause)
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
			buf_printf(&out, "%s%s", out.len ? joint : "",
				   license_grouped(file->arena, translate_term(file, term)));
		joint = operator_of(word) ?: " AND ";
	}
	return out.len ? buf_keep(file->arena, &out).ptr : NULL;
}

/* A comma lowers the operator after it: "A or B, and C" is "(A OR B) AND C". */
static const char *translate(const struct copyright *file, struct str synopsis)
{
	struct arena *arena = file->arena;
	const char *expression = NULL;
	unsigned clauses = 0, regroupings = 0;

	for (struct str rest = synopsis, clause; str_next(&rest, ',', &clause);) {
		struct str ahead = clause, first;

		regroupings += expression && strstr(expression, " OR ");
		if (++clauses > MAX_CLAUSES || regroupings > MAX_REGROUPINGS)
			return license_ref(arena, synopsis);
		str_next_word(&ahead, &first);
		const char *part = translate_clause(file, clause);

		if (part && expression)
			part = arena_printf(arena, "%s%s%s", license_grouped(arena, expression),
					    operator_of(first) ?: " AND ",
					    license_grouped(arena, part));
		expression = part ?: expression;
	}
	return expression;
}

static bool is_machine_readable(struct str text)
{
	struct str header;

	if (!deb822_next_stanza(&text, &header))
		return false;
	struct str format = deb822_get(header, "Format");

	return str_contains(format, "copyright-format") || str_contains(format, "dep5");
}

/* Returns false if some files have a licence's text and no name for it. */
static bool list_synopses(struct arena *arena, struct str text, struct strings *out)
{
	bool are_all_named = true, is_header = true;

	/* Only the header and paragraphs about files state a licence. The rest are texts. */
	for (struct str stanza; deb822_next_stanza(&text, &stanza); is_header = false) {
		bool is_about_files = false;
		struct str synopsis = { 0 };

		for (struct str name, value; deb822_next_field(&stanza, &name, &value);) {
			is_about_files |= str_is_nocase(name, "Files");
			/* After an empty first line comes the text, not a name. */
			if (str_is_nocase(name, "License") &&
			    !memchr(name.ptr, '\n', value.ptr - name.ptr))
				synopsis = deb822_first_line(value);
		}
		if ((is_header || is_about_files) && synopsis.len)
			strings_push(arena, out, str_dup(arena, synopsis));
		else if (is_about_files)
			are_all_named = false;
	}
	strings_sort_unique(out);
	return are_all_named;
}

const char *copyright_license(struct arena *arena, struct str text)
{
	AUTO(arena) scratch = { 0 };
	const struct copyright file = {
		.arena = &scratch,
		.means_perls_artistic = str_contains(text, "common-licenses/Artistic"),
	};
	struct strings synopses = { 0 }, parts = { 0 };
	bool are_all_named = is_machine_readable(text) && list_synopses(&scratch, text, &synopses);

	vec_each (synopsis, &synopses) {
		const char *part = translate(&file, str_from(*synopsis));

		if (part)
			strings_push(&scratch, &parts, part);
	}
	if (!parts.len)
		return prose_license(arena, text);
	if (!are_all_named)
		strings_push(&scratch, &parts, LICENSE_UNREAD_TERMS);
	/* Once more, for the rare file whose brackets nest more deeply than an expression's may. */
	return license_expression(arena, str_from(license_join(&scratch, &parts, "AND")));
}
