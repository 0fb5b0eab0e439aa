#include "sbom/licenses/match.h"

#include "sbom/licenses/license.h"
#include "sbom/licenses/spelling.h"

#include <fnmatch.h>

#define MOST_WORDS_IN_NAME 6

/* An exception after the identifier makes no difference. */
static bool fits(struct arena *scratch, const char *term, const char *pattern)
{
	struct str rest = str_from(term), id = str_take_until(&rest, " "), family = id;

	if (!str_eat_suffix(&family, "-only") && !str_eat_suffix(&family, "-or-later"))
		str_eat_suffix(&family, "+");
	return fnmatch(pattern, str_dup(scratch, id), FNM_CASEFOLD) == 0 ||
	       fnmatch(pattern, str_dup(scratch, family), FNM_CASEFOLD) == 0;
}

static struct str first_words(struct str words, int count)
{
	struct str rest = words, word = { words.ptr, 0 };

	for (struct str next; count-- && str_next_word(&rest, &next);)
		word = next;
	return (struct str){ words.ptr, word.ptr + word.len - words.ptr };
}

static enum license_match match_family(struct arena *scratch, const struct strings *versions,
				       const char *pattern)
{
	size_t fitting = 0;

	vec_each (id, versions)
		fitting += fits(scratch, *id, pattern);
	if (!fitting)
		return LICENSE_UNRELATED;
	return fitting == versions->len ? LICENSE_NAMES : LICENSE_MAY_NAME;
}

/* Judges the longest name that @words begin with. */
static enum license_match match_start(struct arena *scratch, struct str words, const char *pattern)
{
	for (int count = MOST_WORDS_IN_NAME; count > 0; count--) {
		struct str name = first_words(words, count);
		const char *id = license_of_words(scratch, name);

		if (id)
			return fits(scratch, id, pattern) ? LICENSE_NAMES : LICENSE_UNRELATED;
		/* GNU has published only one version of the AGPL. */
		struct strings versions = str_is(name, "agpl")
						  ? STRINGS("AGPL-3.0-only", "AGPL-3.0-or-later")
						  : license_versions(scratch, name);

		if (versions.len)
			return match_family(scratch, &versions, pattern);
	}
	return LICENSE_UNRELATED;
}

static enum license_match match_words(struct arena *scratch, struct str words, const char *pattern)
{
	enum license_match best = LICENSE_UNRELATED;
	struct str family = str_from("");

	for (struct str rest = words, word; str_next_word(&words, &word); rest = str_trim(words)) {
		/* The second number of "GPL 2 or 3" is a version of the GPL too. */
		if (license_word_is_number(word) && family.len)
			rest = str_from(
				arena_printf(scratch, "%.*s %.*s", STR_ARG(family), STR_ARG(rest)));
		else if (!str_is(word, "or") && !str_is(word, "and") && !str_is(word, "+"))
			family = license_versions(scratch, word).len ? word : str_from("");
		enum license_match match = match_start(scratch, rest, pattern);

		best = match > best ? match : best;
	}
	return best;
}

enum license_match license_match(const char *term, const char *pattern)
{
	AUTO(arena) scratch = { 0 };
	struct str name = str_from(term), wanted = str_from(pattern);

	if (fits(&scratch, term, pattern))
		return LICENSE_IS;
	/* A policy may have a LicenseRef- for a spelling that is given its identifier here. */
	if (str_eat_prefix(&wanted, LICENSE_REF) && !strpbrk(pattern, "*?[") &&
	    streq(license_spelled(&scratch, wanted), term))
		return LICENSE_IS;
	if (!str_eat_prefix(&name, LICENSE_REF))
		return LICENSE_UNRELATED;
	name.len = name.len < LICENSE_REF_MAX_LEN ? name.len : LICENSE_REF_MAX_LEN;
	return match_words(&scratch, license_words(&scratch, name), pattern);
}
