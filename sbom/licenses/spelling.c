#include "sbom/licenses/spelling.h"

#include "sbom/licenses/list.h"

#include <strings.h>

/*
 * Names that are not the words of an identifier. Names of one word are all here, since many an
 * identifier is a company's name or an everyday word: "Intel License" is not "Intel".
 */
static const char *const aliases[][2] = {
	{ "0 bsd", "0BSD" },
	{ "2 bsd", "BSD-2-Clause" },
	{ "3 bsd", "BSD-3-Clause" },
	{ "4 bsd", "BSD-4-Clause" },
	{ "beerware", "Beerware" },
	{ "boost", "BSL-1.0" },
	{ "boost 1", "BSL-1.0" },
	{ "bsd 0", "0BSD" },
	{ "bsd 2 netbsd", "BSD-2-Clause" },
	{ "bsd 2 simplified", "BSD-2-Clause" },
	{ "bsd 3 new or revised", "BSD-3-Clause" },
	{ "bsd new", "BSD-3-Clause" },
	{ "bsd simplified", "BSD-2-Clause" },
	{ "cc 0", "CC0-1.0" },
	{ "cc 0 1 universal", "CC0-1.0" },
	{ "curl", "curl" },
	{ "edl 1", "BSD-3-Clause" },
	{ "gpl 2 w cpe", "GPL-2.0-only WITH Classpath-exception-2.0" },
	{ "gpl 3 + with bison exception", "GPL-3.0-or-later WITH Bison-exception-2.2" },
	{ "hpnd", "HPND" },
	{ "isc", "ISC" },
	{ "mit", "MIT" },
	{ "mit no attribution", "MIT-0" },
	{ "modified bsd", "BSD-3-Clause" },
	{ "ncsa", "NCSA" },
	{ "new bsd", "BSD-3-Clause" },
	{ "openssl", "OpenSSL" },
	{ "opl 1", NULL }, /* the Open Public License, or the Open Publication License */
	{ "postgresql", "PostgreSQL" },
	{ "psf", "PSF-2.0" },
	{ "public domain per cc 0", "CC0-1.0" },
	{ "revised bsd", "BSD-3-Clause" },
	{ "ruby", "Ruby" },
	{ "simplified bsd", "BSD-2-Clause" },
	{ "university of illinois ncsa open source", "NCSA" },
	{ "unlicense", "Unlicense" },
	{ "upl", "UPL-1.0" },
	{ "wtfpl", "WTFPL" },
	{ "zero bsd", "0BSD" },
	{ "zlib", "Zlib" },
	{ "zlib libpng", "Zlib" },
};

/* Spares working out the words of nearly every identifier. */
static bool may_begin(const char *id, struct str words)
{
	struct str first = str_take_until(&words, " ");

	return first.len && !strncasecmp(id, first.ptr, first.len);
}

static const char *find_license(struct arena *scratch, struct str words)
{
	for (size_t i = 0; i < ARRAY_LEN(aliases); i++)
		if (str_is(words, aliases[i][0]))
			return aliases[i][1];
	if (!str_contains(words, " "))
		return NULL;
	for (size_t i = 0; i < spdx_license_count; i++)
		if (may_begin(spdx_licenses[i], words) &&
		    str_eq(words, license_words(scratch, str_from(spdx_licenses[i]))))
			return spdx_licenses[i];
	return NULL;
}

static struct str without_the_word_exception(struct arena *scratch, struct str words)
{
	struct strings kept = { 0 };

	for (struct str word; str_next_word(&words, &word);)
		if (!str_is(word, "exception") && !str_is(word, "exceptions"))
			strings_push(scratch, &kept, str_dup(scratch, word));
	return str_from(strings_join(scratch, &kept, " "));
}

/* The version may be left out if the exception has had only one. */
static const char *find_exception(struct arena *scratch, struct str words)
{
	struct str name = without_the_word_exception(scratch, words);
	struct strings versions = { 0 };

	for (size_t i = 0; i < spdx_exception_count; i++) {
		if (!may_begin(spdx_exceptions[i], name))
			continue;
		struct str known = without_the_word_exception(
			scratch, license_words(scratch, str_from(spdx_exceptions[i])));

		if (str_eq(known, name))
			return spdx_exceptions[i];
		if (license_words_begin_with(known, name) &&
		    consists_of(known.ptr + name.len + 1, DIGITS "."))
			strings_push(scratch, &versions, spdx_exceptions[i]);
	}
	return versions.len == 1 ? versions.items[0] : NULL;
}

/* "Mozilla Public License 2.0 (MPL 2.0)" gives the same words twice. */
static struct str said_once(struct str words)
{
	struct str half = { words.ptr, words.len / 2 };

	if (half.len && words.ptr[half.len] == ' ' && str_eq(half, str_skip(words, half.len + 1)))
		return half;
	return words;
}

static const char *find_license_or_later(struct arena *scratch, struct str words)
{
	const char *id = find_license(scratch, words);

	if (id || !str_eat_suffix(&words, " +"))
		return id;
	id = find_license(scratch, words);
	/* Only a licence with a version has later ones. */
	if (!id || strchr(id, ' ') || !strchr(id, '.'))
		return NULL;
	return arena_printf(scratch, "%s+", id);
}

const char *license_of_words(struct arena *arena, struct str words)
{
	AUTO(arena) scratch = { 0 };
	const char *id = find_license_or_later(&scratch, said_once(words));
	const char *with =
		words.len ? memmem(words.ptr, words.len, " with ", strlen(" with ")) : NULL;

	if (id || !with)
		return arena_strdup(arena, id);
	struct str name = { words.ptr, with - words.ptr };
	const char *exception =
		find_exception(&scratch, str_skip(words, name.len + strlen(" with ")));

	id = find_license_or_later(&scratch, name);
	if (!id || !exception || strchr(id, ' '))
		return NULL;
	return arena_printf(arena, "%s WITH %s", id, exception);
}

const char *license_spelled(struct arena *arena, struct str name)
{
	AUTO(arena) scratch = { 0 };

	return license_of_words(arena, license_words(&scratch, name));
}

struct strings license_versions(struct arena *arena, struct str words)
{
	struct strings ids = { 0 };

	for (size_t i = 0; i < spdx_license_count; i++) {
		if (!may_begin(spdx_licenses[i], words))
			continue;
		struct str known = license_words(arena, str_from(spdx_licenses[i]));

		if (known.len > words.len && license_words_begin_with(known, words) &&
		    license_word_is_number(str_skip(known, words.len + 1)))
			strings_push(arena, &ids, spdx_licenses[i]);
	}
	return ids;
}
