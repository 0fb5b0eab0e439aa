#include "sbom/licenses/python.h"

#include "sbom/licenses/license.h"
#include "sbom/licenses/prose.h"
#include "sbom/licenses/spelling.h"

/* Anything longer in the License header is the licence's text rather than its name. */
#define MAX_LICENSE_NAME 100
#define MOST_CLASSIFIERS 100

/* One thing that the metadata says of the licence. */
struct claim {
	const char *expression;
	struct str words;
};

struct claims {
	VEC_OF(struct claim);
};

static void add_claim(struct arena *arena, struct claims *claims, struct str name)
{
	const char *expression = license_expression(arena, name);

	if (!expression)
		return;
	/* Each name of a known licence then has the same words. */
	name = strstr(expression, LICENSE_REF) ? name : str_from(expression);
	vec_push(arena, claims, { .expression = expression, .words = license_words(arena, name) });
}

/* The classifiers that mean one licence, but neither spell it nor end in its identifier. */
static const char *const classified[][2] = {
	{ "Aladdin Free Public License (AFPL)", "Aladdin" },
	{ "Attribution Assurance License", "AAL" },
	{ "CC0 1.0 Universal (CC0 1.0) Public Domain Dedication", "CC0-1.0" },
	{ "IBM Public License", "IPL-1.0" },
	{ "Intel Open Source License", "Intel" },
	{ "Motosoto License", "Motosoto" },
	{ "Mozilla Public License 1.0 (MPL)", "MPL-1.0" },
	{ "Nethack General Public License", "NGPL" },
	{ "Nokia Open Source License (NOKOS)", "Nokia" },
	{ "Nokia Open Source License", "Nokia" },
	{ "Open Group Test Suite License", "OGTSL" },
	{ "Python License (CNRI Python License)", "CNRI-Python" },
	{ "Qt Public License (QPL)", "QPL-1.0" },
	{ "Ricoh Source Code Public License", "RSCPL" },
	{ "Sleepycat License", "Sleepycat" },
	{ "Sun Public License", "SPL-1.0" },
	{ "Vovida Software License 1.0", "VSL-1.0" },
	{ "X.Net License", "Xnet" },
};

static const char *classifier_id(struct str name)
{
	struct str before, bracketed;

	for (size_t i = 0; i < ARRAY_LEN(classified); i++)
		if (str_is(name, classified[i][0]))
			return classified[i][1];
	str_cut(name, '(', &before, &bracketed);
	return str_eat_suffix(&bracketed, ")") ? license_id(bracketed) : NULL;
}

/* "License :: OSI Approved :: MIT License". Some say only who approves of the licence. */
static void add_classifier(struct arena *arena, struct claims *claims, const char *classifier)
{
	if (!starts_with(classifier, "License ::"))
		return;
	struct str name = str_trim(str_from(strrchr(classifier, ':') + 1));
	const char *id = classifier_id(name);

	if (!str_is(name, "OSI Approved") && !str_is(name, "DFSG approved"))
		add_claim(arena, claims, id ? str_from(id) : name);
}

/* "See LICENSE.txt", "Dual License" or a line of copyright. */
static bool names_no_license(struct arena *arena, const char *header)
{
	const struct strings filler =
		STRINGS("see", "file", "in", "for", "details", "txt", "md", "rst", "copying",
			"dual", "osi", "approved", "open", "source");
	struct str words = license_words(arena, str_from(header));

	if (license_words_begin_with(words, str_from("copyright")))
		return true;
	for (struct str word; str_next_word(&words, &word);)
		if (!strings_contain(&filler, str_dup(arena, word)))
			return false;
	return true;
}

/* The title of a licence's text, which ends at its date or its first sentence. Empty if unknown. */
static struct str title_of(struct arena *arena, const char *text)
{
	static const char *const ends[] = { "Copyright",    "Permission is", "Redistribution and",
					    "January 2004", "June 1991",     "February 1999",
					    "29 June 2007", "19 November",   "====" };
	struct str title = { text, MAX_LICENSE_NAME };

	for (size_t i = 0; i < ARRAY_LEN(ends); i++) {
		const char *end = strstr(text, ends[i]);

		if (end && (size_t)(end - text) < title.len)
			title.len = end - text;
	}
	return license_spelled(arena, title) ? title : str_from("");
}

/* "LGPL" adds nothing to "LGPLv2+". Of two that are the same, the first stays. */
static bool is_redundant(const struct claims *claims, const struct claim *claim)
{
	vec_each (other, claims)
		if (license_words_begin_with(other->words, claim->words) &&
		    (other->words.len > claim->words.len || other < claim))
			return true;
	return false;
}

/* Nothing says whether several classifiers are a choice, so all of them apply. */
static const char *combine(struct arena *arena, const struct claims *claims)
{
	struct strings parts = { 0 }, of_first = { 0 };

	if (claims->len)
		of_first = license_terms(arena, claims->items->expression);
	vec_each (claim, claims)
		if (!is_redundant(claims, claim) &&
		    (claim == claims->items || !strings_contain(&of_first, claim->expression)))
			strings_push(arena, &parts, claim->expression);
	return license_join(arena, &parts, "AND");
}

/* "GPLv3" is not: a classifier may add "or later". */
static bool is_exact(const struct claim *claim, const char *header)
{
	return !strstr(claim->expression, LICENSE_REF) &&
	       (!ends_with(claim->expression, "-only") || strstr(header, "only"));
}

static const char *find_license(struct arena *arena, const struct python_license_headers *headers)
{
	const char *header = headers->license ?: "";
	bool is_text = strlen(header) > MAX_LICENSE_NAME;
	struct claims claims = { 0 };

	if (headers->expression)
		return license_expression(arena, str_from(headers->expression));
	if (is_text)
		add_claim(arena, &claims, title_of(arena, header));
	else if (!names_no_license(arena, header))
		add_claim(arena, &claims, str_from(header));
	/* Classifiers are chosen from a list that lacks most versions, so an exact name wins. */
	if (!is_text && claims.len && is_exact(claims.items, header))
		return claims.items->expression;
	vec_each (classifier, &headers->classifiers)
		if (claims.len < MOST_CLASSIFIERS)
			add_classifier(arena, &claims, *classifier);
	if (claims.len)
		return combine(arena, &claims);
	return (is_text ? prose_license : license_expression)(arena, str_from(header));
}

const char *python_license(struct arena *arena, const struct python_license_headers *headers)
{
	AUTO(arena) scratch = { 0 };

	return arena_strdup(arena, find_license(&scratch, headers));
}
