#include "sbom/versions/rpm.h"

#include "base/text/str.h"

/* From oldest to newest. */
enum segment_kind {
	TILDE,
	END,
	CARET,
	WORD,
	NUMBER,
};

static enum segment_kind take_segment(struct str *rest, struct str *text)
{
	str_take_until(rest, LETTERS DIGITS "~^");
	if (str_eat_prefix(rest, "~"))
		return TILDE;
	if (str_eat_prefix(rest, "^"))
		return CARET;
	*text = str_take(rest, DIGITS);
	if (text->len)
		return NUMBER;
	*text = str_take(rest, LETTERS);
	return text->len ? WORD : END;
}

static int compare_parts(struct str a, struct str b)
{
	for (;;) {
		struct str left = str_from(""), right = left;
		enum segment_kind kind = take_segment(&a, &left), other = take_segment(&b, &right);

		if (kind != other || kind == END)
			return COMPARE(kind, other);
		int order = kind == NUMBER ? str_compare_numbers(left, right)
					   : str_compare(left, right);

		if (order)
			return order;
	}
}

struct rpm_version {
	struct str epoch, version, release;
	bool has_release;
};

static struct rpm_version split(const char *text)
{
	struct str rest = str_from(text);
	struct rpm_version parts = { .epoch = str_take(&rest, DIGITS) };

	if (!str_eat_prefix(&rest, ":")) {
		parts.epoch.len = 0;
		rest = str_from(text);
	}
	const char *hyphen = strrchr(rest.ptr, '-');

	parts.has_release = hyphen != NULL;
	parts.version = hyphen ? (struct str){ rest.ptr, hyphen - rest.ptr } : rest;
	parts.release = str_from(hyphen ? hyphen + 1 : "");
	return parts;
}

int rpm_version_compare(const char *a, const char *b)
{
	struct rpm_version left = split(a), right = split(b);
	int order = str_compare_numbers(left.epoch, right.epoch)
			    ?: compare_parts(left.version, right.version);

	if (order)
		return order;
	return COMPARE(left.has_release, right.has_release)
		       ?: compare_parts(left.release, right.release);
}
