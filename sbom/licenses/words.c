#include "sbom/licenses/words.h"

#include "base/memory/buf.h"

#include <ctype.h>

struct rewrite {
	struct str from;
	const char *to;
};

#define REWRITE(from, to)                      \
	{                                      \
		{ " " from, sizeof(from) }, to \
	}

/* Tried on the end of the text after each new word, so one may build on another's result. */
static const struct rewrite rewrites[] = {
	REWRITE("the", ""),
	REWRITE("license", ""),
	REWRITE("licence", ""),
	REWRITE("licensed", ""),
	REWRITE("version", ""),
	REWRITE("v", ""),
	REWRITE("only", ""),
	REWRITE("clause", ""),
	REWRITE("international", ""),
	REWRITE("unported", ""),

	REWRITE("at your option", ""),
	REWRITE("or any", "or"),
	REWRITE("or later", "+"),
	REWRITE("and later", "+"),
	REWRITE("or newer", "+"),
	REWRITE("or above", "+"),
	REWRITE("or greater", "+"),
	REWRITE("or higher", "+"),

	REWRITE("general public", "gpl"),
	REWRITE("gnu public", "gpl"),
	REWRITE("gnu gpl", "gpl"),
	REWRITE("library or lesser", "lesser"),
	REWRITE("lesser public", "lgpl"),
	REWRITE("lesser gpl", "lgpl"),
	REWRITE("library gpl", "lgpl"),
	REWRITE("gnu lgpl", "lgpl"),
	REWRITE("affero", "agpl"),
	REWRITE("agpl gpl", "agpl"),
	REWRITE("gpl agpl", "agpl"),
	REWRITE("gnu agpl", "agpl"),
	REWRITE("gnu free documentation", "gfdl"),
	REWRITE("fdl", "gfdl"),
	REWRITE("gnu gfdl", "gfdl"),

	REWRITE("academic free", "afl"),
	REWRITE("apache public", "apache"),
	REWRITE("apache software", "apache"),
	REWRITE("asl", "apache"),
	REWRITE("boost software", "boost"),
	REWRITE("business source", "busl"),
	REWRITE("common development and distribution", "cddl"),
	REWRITE("common public", "cpl"),
	REWRITE("eclipse distribution", "edl"),
	REWRITE("eclipse public", "epl"),
	REWRITE("educational community", "ecl"),
	REWRITE("european union public", "eupl"),
	REWRITE("expat", "mit"),
	REWRITE("historical permission notice and disclaimer", "hpnd"),
	REWRITE("iscl", "isc"),
	REWRITE("microsoft public", "ms pl"),
	REWRITE("mozilla public", "mpl"),
	REWRITE("open font", "ofl"),
	REWRITE("sil ofl", "ofl"),
	REWRITE("open software", "osl"),
	REWRITE("openldap", "oldap"),
	REWRITE("python software foundation", "psf"),
	REWRITE("psfl", "psf"),
	REWRITE("server side public", "sspl"),
	REWRITE("universal permissive", "upl"),
	REWRITE("zope", "zpl"),
	REWRITE("zpl public", "zpl"),

	REWRITE("creative commons", "cc"),
	REWRITE("cc attribution", "cc by"),
	REWRITE("cc zero", "cc 0"),
	REWRITE("by noncommercial", "by nc"),
	REWRITE("sharealike", "sa"),
	REWRITE("share alike", "sa"),
};

static bool ends_in(struct str words, struct str end)
{
	return words.len >= end.len && str_eq(str_skip(words, words.len - end.len), end);
}

static const struct rewrite *find_rewrite(const struct buf *words)
{
	for (size_t i = 0; i < ARRAY_LEN(rewrites); i++)
		if (ends_in(buf_str(words), rewrites[i].from))
			return &rewrites[i];
	return NULL;
}

/* "Eclipse Public License (EPL) 2.0" says its name twice. */
static void drop_repeated_name(struct buf *words)
{
	const char *last = words->len ? strrchr(words->data, ' ') : NULL;

	if (!last || !isalpha((unsigned char)last[1]))
		return;
	struct str before = { words->data, last - words->data };

	if (ends_in(before, str_from(last)))
		buf_truncate(words, before.len);
}

static void add_word(struct buf *words, struct str word)
{
	buf_putc(words, ' ');
	for (size_t i = 0; i < word.len; i++)
		buf_putc(words, (char)tolower((unsigned char)word.ptr[i]));
	for (const struct rewrite *rewrite; (rewrite = find_rewrite(words));) {
		buf_truncate(words, words->len - rewrite->from.len);
		if (!*rewrite->to)
			return;
		buf_printf(words, " %s", rewrite->to);
	}
	drop_repeated_name(words);
}

static struct str take_number(struct str *rest, const struct buf *words)
{
	struct str number = str_take(rest, DIGITS ".");

	while (str_eat_suffix(&number, "."))
		;
	/* "2.0" is "2". But "BSD 2.0" is an old name of the licence with three clauses. */
	if (!ends_in(buf_str(words), str_from(" bsd")))
		while (str_eat_suffix(&number, ".0"))
			;
	return number;
}

static struct str take_letters(struct str *rest)
{
	struct str word = str_take(rest, LETTERS);

	/* "GPLv2" */
	if (word.len > 1 && rest->len && isdigit((unsigned char)*rest->ptr))
		word.len -= tolower((unsigned char)word.ptr[word.len - 1]) == 'v';
	return word;
}

/* These change what a name means, as does any word in another script. */
static bool is_telling_sign(char byte)
{
	return (unsigned char)byte >= 0x80 || (byte && strchr("+?!<>", byte));
}

struct str license_words(struct arena *arena, struct str text)
{
	AUTO(buf) words = { 0 };
	bool is_minimum = false; /* "GPL (>= 2)" */

	while (text.len) {
		unsigned char next = *text.ptr;

		if (isdigit(next)) {
			add_word(&words, take_number(&text, &words));
			if (is_minimum)
				add_word(&words, str_from("+"));
			is_minimum = false;
		} else if (isalpha(next)) {
			add_word(&words, take_letters(&text));
		} else if (str_eat_prefix(&text, ">=")) {
			is_minimum = true;
		} else {
			if (is_telling_sign(*text.ptr))
				add_word(&words, (struct str){ text.ptr, 1 });
			text = str_skip(text, 1);
		}
	}
	return str_trim(buf_keep(arena, &words));
}

bool license_words_begin_with(struct str words, struct str first)
{
	return words.len >= first.len && !memcmp(words.ptr, first.ptr, first.len) &&
	       (words.len == first.len || words.ptr[first.len] == ' ');
}

bool license_word_is_number(struct str word)
{
	return word.len && isdigit((unsigned char)*word.ptr);
}
