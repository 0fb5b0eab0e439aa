#include "sbom/licenses/prose.h"

#include "sbom/licenses/license.h"
#include "sbom/licenses/spelling.h"

#define COMMON_LICENSES "common-licenses/"
#define MAX_HEADING_LEN 80

static bool is_one_of(struct str word, struct strings choices)
{
	vec_each (choice, &choices)
		if (str_is(word, *choice))
			return true;
	return false;
}

static bool is_gnu_license(struct str word)
{
	return is_one_of(word, STRINGS("gpl", "lgpl", "agpl", "gfdl"));
}

/* Takes the next word that matters, and notes whether the licence's publisher came before it. */
static struct str skip_wording(struct str *rest, bool *names_publisher)
{
	const struct strings wording = STRINGS("as", "published", "by", "free", "software",
					       "foundation", "inc", "either", "of");

	for (struct str word; str_next_word(rest, &word);) {
		if (!is_one_of(word, wording))
			return word;
		*names_publisher |= str_is(word, "published");
	}
	return str_from("");
}

/* "… as published by the Free Software Foundation; either version 2 …, or any later version" */
static void find_notices(struct arena *arena, struct str text, struct strings *found)
{
	struct str words = license_words(arena, text);

	for (struct str family; str_next_word(&words, &family);) {
		if (!is_gnu_license(family))
			continue;
		struct str rest = words;
		bool names_publisher = false;
		struct str version = skip_wording(&rest, &names_publisher);
		bool or_later = str_is(skip_wording(&rest, &names_publisher), "+");

		/* Anything less may be a remark about a licence, rather than a grant of it. */
		if (!license_word_is_number(version) || (!names_publisher && !or_later))
			continue;
		const char *id = license_of_words(
			arena, str_from(arena_printf(arena, "%.*s %.*s%s", STR_ARG(family),
						     STR_ARG(version), or_later ? " +" : "")));

		if (id)
			strings_push(arena, found, id);
	}
}

static struct strings common_license_files(struct arena *arena, struct str text)
{
	struct strings files = { 0 };
	const char *at;

	while (text.len &&
	       (at = memmem(text.ptr, text.len, COMMON_LICENSES, strlen(COMMON_LICENSES)))) {
		text = str_skip(text, at + strlen(COMMON_LICENSES) - text.ptr);
		bool is_list = str_eat_prefix(&text, "{");

		do {
			struct str file = str_take(&text, LETTERS DIGITS ".-");

			str_eat_suffix(&file, ".");
			strings_push(arena, &files, str_dup(arena, file));
		} while (is_list && str_eat_prefix(&text, ","));
	}
	strings_sort_unique(&files);
	return files;
}

static bool has_version_of(const struct strings *found, const char *file)
{
	vec_each (id, found)
		if (starts_with(*id, file) && (*id)[strlen(file)] == '-')
			return true;
	return false;
}

/* After the notices, since a file holds a licence's text and cannot say "or any later version". */
static void find_common_licenses(struct arena *arena, struct str text, struct strings *found)
{
	struct strings files = common_license_files(arena, text);

	vec_each (file, &files) {
		const char *id = streq(*file, "Artistic") ? "Artistic-1.0-Perl"
				 : streq(*file, "BSD")	  ? "BSD-3-Clause"
							  : license_spelled(arena, str_from(*file));
		struct str version = str_from(id);

		str_eat_suffix(&version, "-only");
		if (id && !has_version_of(found, str_dup(arena, version)))
			strings_push(arena, found, id);
	}
	/* "GPL" is a link to whichever version is the newest, so it tells only the family. */
	vec_each (file, &files)
		if (is_one_of(str_from(*file), STRINGS("GPL", "LGPL", "GFDL")) &&
		    !has_version_of(found, *file))
			strings_push(arena, found, license_ref(arena, str_from(*file)));
}

static bool is_blank_or_rule(struct str line)
{
	str_take(&line, BLANKS "-=*~_");
	return !line.len;
}

/* A line that stands alone, has the word "license" in it, and is nothing but a licence's name. */
static void find_headings(struct arena *arena, struct str text, struct strings *found)
{
	bool follows_gap = true;

	for (struct str line; str_next_line(&text, &line); follows_gap = is_blank_or_rule(line)) {
		struct str ahead = text, next = str_from("");

		str_next_line(&ahead, &next);
		if (!follows_gap || !is_blank_or_rule(next) || line.len > MAX_HEADING_LEN ||
		    !strcasestr(str_dup(arena, line), "licen"))
			continue;
		const char *id = license_spelled(arena, line);

		if (id)
			strings_push(arena, found, id);
	}
}

const char *prose_license(struct arena *arena, struct str text)
{
	AUTO(arena) scratch = { 0 };
	struct strings found = { 0 };

	find_notices(&scratch, text, &found);
	find_headings(&scratch, text, &found);
	strings_sort_unique(&found);
	find_common_licenses(&scratch, text, &found);
	if (!found.len)
		return NULL;
	return arena_printf(arena, "%s AND " LICENSE_UNREAD_TERMS,
			    license_join(&scratch, &found, "AND"));
}
