#include "sbom/versions/composer.h"

#include "base/text/str.h"

/* From oldest to newest. */
enum part_kind {
	UNKNOWN_WORD,
	DEV,
	ALPHA,
	BETA,
	CANDIDATE,
	END,
	NUMBER,
	PATCH,
};

static enum part_kind take_part(struct str *rest, struct str *number)
{
	static const struct {
		const char *prefix;
		enum part_kind kind;
	} words[] = { { "dev", DEV },	   { "a", ALPHA },	{ "b", BETA },
		      { "RC", CANDIDATE }, { "rc", CANDIDATE }, { "p", PATCH } };

	str_take_until(rest, LETTERS DIGITS);
	*number = str_take(rest, DIGITS);
	if (number->len)
		return NUMBER;
	struct str word = str_take(rest, LETTERS);

	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		if (str_eat_prefix(&word, words[i].prefix))
			return words[i].kind;
	return word.len ? UNKNOWN_WORD : END;
}

int composer_version_compare(const char *a, const char *b)
{
	struct str left = str_from(a), right = str_from(b);

	str_take(&left, "vV");
	str_take(&right, "vV");
	for (;;) {
		struct str one, other;
		enum part_kind kind = take_part(&left, &one),
			       other_kind = take_part(&right, &other);
		int order = COMPARE(kind, other_kind) ?: str_compare_numbers(one, other);

		if (order || kind == END)
			return order;
	}
}
