#include "sbom/versions/apk.h"

#include "base/text/str.h"

/* Where two versions go on differently, the one with the later kind of token is the older. */
enum token_kind {
	FIRST_NUMBER,
	NUMBER,
	LETTER,
	SUFFIX,
	SUFFIX_NUMBER,
	COMMIT,
	REVISION,
	END,
	MALFORMED,
	PRERELEASE_SUFFIX,
};

struct token {
	enum token_kind kind;
	struct str text;
	size_t rank; /* of a suffix */
};

static struct token take(enum token_kind kind, struct str *rest, const char *set)
{
	struct str text = str_take(rest, set);

	return (struct token){ .kind = text.len ? kind : MALFORMED, .text = text };
}

static struct token take_suffix(struct str *rest)
{
	static const char *const suffixes[] = { "alpha", "beta", "pre", "rc", "cvs",
						"svn",	 "git",	 "hg",	"p" };
	const size_t first_after_release = 4;
	struct str word = str_take(rest, LOWERCASE);

	for (size_t i = 0; i < ARRAY_LEN(suffixes); i++)
		if (str_is(word, suffixes[i]))
			return (struct token){ .kind = i < first_after_release ? PRERELEASE_SUFFIX
									       : SUFFIX,
					       .rank = i };
	return (struct token){ .kind = MALFORMED };
}

static struct token take_next(enum token_kind previous, struct str *rest)
{
	if (previous == PRERELEASE_SUFFIX)
		previous = SUFFIX;
	if (!rest->len)
		return (struct token){ .kind = END };
	if (previous <= NUMBER && strchr(LOWERCASE, *rest->ptr)) {
		struct token letter = { .kind = LETTER, .text = { rest->ptr, 1 } };

		*rest = str_skip(*rest, 1);
		return letter;
	}
	if (previous <= NUMBER && str_eat_prefix(rest, "."))
		return take(NUMBER, rest, DIGITS);
	if (previous <= SUFFIX_NUMBER && str_eat_prefix(rest, "_"))
		return take_suffix(rest);
	if (previous < COMMIT && str_eat_prefix(rest, "~"))
		return take(COMMIT, rest, DIGITS "abcdef");
	if (previous < REVISION && str_eat_prefix(rest, "-r"))
		return take(REVISION, rest, DIGITS);
	if (previous == SUFFIX)
		return take(SUFFIX_NUMBER, rest, DIGITS);
	return (struct token){ .kind = MALFORMED };
}

static int compare_tokens(const struct token *a, const struct token *b)
{
	if (a->kind != b->kind)
		return COMPARE(b->kind, a->kind);
	if (a->kind == SUFFIX || a->kind == PRERELEASE_SUFFIX)
		return COMPARE(a->rank, b->rank);
	/* After a dot, a leading zero makes a fraction: 1.05 is older than 1.1. */
	bool is_fraction = a->kind == NUMBER && (*a->text.ptr == '0' || *b->text.ptr == '0');

	if (is_fraction || a->kind == LETTER || a->kind == COMMIT)
		return str_compare(a->text, b->text);
	return str_compare_numbers(a->text, b->text);
}

int apk_version_compare(const char *a, const char *b)
{
	struct str left = str_from(a), right = str_from(b);
	struct token one = take(FIRST_NUMBER, &left, DIGITS);
	struct token other = take(FIRST_NUMBER, &right, DIGITS);
	int order;

	while (!(order = compare_tokens(&one, &other)) && one.kind != END) {
		if (one.kind == MALFORMED)
			return str_compare(left, right);
		one = take_next(one.kind, &left);
		other = take_next(other.kind, &right);
	}
	return order;
}
