#include "sbom/formats/stated_version.h"

static bool is_placeholder(struct str text)
{
	static const char *const words[] = { "",     "(devel)", "n/a",	   "noassertion",
					     "none", "null",	"unknown", "unspecified" };

	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		if (str_is_nocase(text, words[i]))
			return true;
	return false;
}

/* npm's "1.x" and Gradle's "1.+". After a "-" or a "+", an "x" is only a letter. */
static bool has_wildcard(struct str text)
{
	for (struct str part; str_next(&text, '.', &part);) {
		if (str_is_nocase(part, "x") || str_is(part, "+"))
			return true;
		str_take(&part, DIGITS);
		if (part.len)
			break;
	}
	return false;
}

/* Inside a version, "~", "^" and "!" belong to Debian's, RPM's and Python's own syntax. */
static bool is_range(const struct package_type *type, const char *text)
{
	if (strchr("~^!=[(", *text) || strpbrk(text, "<>*|,/${ ") || !strpbrk(text, DIGITS))
		return true;
	/* To dpkg and RPM, "1.x" and "1.+" are versions like any other. */
	return !package_type_is_distributions(type) && has_wildcard(str_from(text));
}

struct stated_version stated_version_parse(struct arena *arena, const struct package_type *type,
					   const char *text)
{
	struct str whole = str_trim(str_from(text)), pinned = whole;

	if (is_placeholder(whole))
		return (struct stated_version){ 0 };
	str_take(&pinned, "= ");
	const char *version = str_dup(arena, pinned);

	if (pinned.len && !is_range(type, version))
		return (struct stated_version){ .text = version };
	return (struct stated_version){ .text = str_dup(arena, whole), .is_range = true };
}
