#include "sbom/versions/pep440.h"

#include "base/text/str.h"

#include <ctype.h>
#include <strings.h>

#define SEPARATORS "-_."

/* In their order. A development release of a final version comes before all its pre-releases. */
enum stage {
	STAGE_DEVELOPMENT,
	STAGE_ALPHA,
	STAGE_BETA,
	STAGE_CANDIDATE,
	STAGE_FINAL
};

/* Numbers stay text, since they may be of any length. An empty one is zero. */
struct version {
	struct str epoch, release, pre, post, dev, local;
	enum stage stage;
	bool has_post, has_dev;
};

static bool eat_one_of(struct str *rest, const char *set)
{
	if (!rest->len || !strchr(set, *rest->ptr))
		return false;
	*rest = str_skip(*rest, 1);
	return true;
}

/* Takes a suffix such as "-rc.1", spelt with the first of @words that fits. */
static bool eat_suffix(struct str *rest, const char *words, struct str *number)
{
	struct str text = *rest;

	eat_one_of(&text, SEPARATORS);
	for (struct str list = str_from(words), word; str_next_word(&list, &word);) {
		if (text.len < word.len || strncasecmp(text.ptr, word.ptr, word.len) != 0)
			continue;
		*rest = str_skip(text, word.len);
		eat_one_of(rest, SEPARATORS);
		*number = str_take(rest, DIGITS);
		return true;
	}
	return false;
}

static bool starts_number(struct str text, char separator)
{
	return text.len > 1 && text.ptr[0] == separator && isdigit((unsigned char)text.ptr[1]);
}

static bool eat_release(struct str *rest, struct version *out)
{
	out->release = str_take(rest, DIGITS);
	if (out->release.len && eat_one_of(rest, "!")) {
		out->epoch = out->release;
		out->release = str_take(rest, DIGITS);
	}
	while (out->release.len && starts_number(*rest, '.')) {
		*rest = str_skip(*rest, 1);
		out->release.len += 1 + str_take(rest, DIGITS).len;
	}
	return out->release.len > 0;
}

static bool parse(struct str text, struct version *out)
{
	struct str rest = str_trim(text);

	*out = (struct version){ .stage = STAGE_FINAL };
	eat_one_of(&rest, "vV");
	if (!eat_release(&rest, out))
		return false;
	if (eat_suffix(&rest, "alpha a", &out->pre))
		out->stage = STAGE_ALPHA;
	else if (eat_suffix(&rest, "beta b", &out->pre))
		out->stage = STAGE_BETA;
	else if (eat_suffix(&rest, "preview pre rc c", &out->pre))
		out->stage = STAGE_CANDIDATE;
	out->has_post = starts_number(rest, '-') && eat_one_of(&rest, "-");
	if (out->has_post)
		out->post = str_take(&rest, DIGITS);
	else
		out->has_post = eat_suffix(&rest, "post rev r", &out->post);
	out->has_dev = eat_suffix(&rest, "dev", &out->dev);
	if (out->has_dev && !out->has_post && out->stage == STAGE_FINAL)
		out->stage = STAGE_DEVELOPMENT;
	if (eat_one_of(&rest, "+")) {
		out->local = rest;
		do {
			if (!str_take(&rest, LETTERS DIGITS).len)
				return false;
		} while (eat_one_of(&rest, SEPARATORS));
	}
	return !rest.len;
}

/* Empty once @rest is used up. */
static struct str next_part(struct str *rest)
{
	struct str part = str_take_until(rest, SEPARATORS);

	eat_one_of(rest, SEPARATORS);
	return part;
}

static size_t count_parts(struct str release)
{
	size_t count = 0;

	while (next_part(&release).len)
		count++;
	return count;
}

/* Compares epochs and the first @parts numbers of the releases, padded with zeros. */
static int compare_releases(const struct version *a, const struct version *b, size_t parts)
{
	struct str left = a->release, right = b->release;
	int order = str_compare_numbers(a->epoch, b->epoch);

	for (; !order && parts && (left.len || right.len); parts--)
		order = str_compare_numbers(next_part(&left), next_part(&right));
	return order;
}

static int compare_public(const struct version *a, const struct version *b)
{
	const int orders[] = {
		compare_releases(a, b, SIZE_MAX),      COMPARE(a->stage, b->stage),
		str_compare_numbers(a->pre, b->pre),   COMPARE(a->has_post, b->has_post),
		str_compare_numbers(a->post, b->post), COMPARE(b->has_dev, a->has_dev),
		str_compare_numbers(a->dev, b->dev),
	};

	for (size_t i = 0; i < ARRAY_LEN(orders); i++)
		if (orders[i])
			return orders[i];
	return 0;
}

static bool is_number(struct str part)
{
	str_take(&part, DIGITS);
	return !part.len;
}

/* Part by part: words come before numbers, and a prefix before what extends it. */
static int compare_locals(struct str left, struct str right)
{
	while (left.len && right.len) {
		struct str a = next_part(&left), b = next_part(&right);
		int order = COMPARE(is_number(a), is_number(b));

		if (!order && is_number(a))
			order = str_compare_numbers(a, b);
		else if (!order)
			order = strncasecmp(a.ptr, b.ptr, a.len < b.len ? a.len : b.len)
					?: COMPARE(a.len, b.len);
		if (order)
			return order;
	}
	return COMPARE(left.len, right.len);
}

int pep440_compare(const char *a, const char *b)
{
	struct version left, right;
	bool has_left = parse(str_from(a), &left), has_right = parse(str_from(b), &right);

	if (!has_left || !has_right)
		return COMPARE(has_left, has_right) ?: strcmp(a, b);
	return compare_public(&left, &right) ?: compare_locals(left.local, right.local);
}

bool pep440_is_valid(const char *version)
{
	struct version parsed;

	return parse(str_from(version), &parsed);
}

static bool is_prerelease(const struct version *version)
{
	return version->stage != STAGE_FINAL || version->has_dev;
}

static bool meets_clause(const struct version *version, struct str operation, struct str operand)
{
	bool is_prefix = str_eat_suffix(&operand, ".*");
	struct version bound;

	if (!parse(operand, &bound))
		return false;
	size_t parts = count_parts(bound.release);
	int order = compare_public(version, &bound);
	bool same_release = !compare_releases(version, &bound, SIZE_MAX);
	bool equal = is_prefix ? !compare_releases(version, &bound, parts)
			       : !order && !(bound.local.len &&
					     compare_locals(version->local, bound.local));

	if (str_is(operation, "==") || str_is(operation, "!="))
		return equal == str_is(operation, "==");
	if (str_is(operation, "~="))
		return parts > 1 && order >= 0 && !compare_releases(version, &bound, parts - 1);
	if (str_is(operation, "<"))
		return order < 0 &&
		       !(same_release && is_prerelease(version) && !is_prerelease(&bound));
	if (str_is(operation, ">"))
		return order > 0 && !(same_release && version->has_post && !bound.has_post &&
				      !bound.has_dev && version->stage == bound.stage &&
				      !str_compare_numbers(version->pre, bound.pre));
	return str_is(operation, "<=") ? order <= 0 : str_is(operation, ">=") && order >= 0;
}

bool pep440_satisfies(const char *version, const char *specifiers)
{
	struct version parsed;

	if (!parse(str_from(version), &parsed))
		return false;
	for (struct str rest = str_from(specifiers), clause; str_next(&rest, ',', &clause);) {
		clause = str_trim(clause);
		if (!clause.len)
			continue;
		struct str operation = str_take(&clause, "<>=!~");

		if (str_is(operation, "===") ? !str_is_nocase(str_trim(clause), version)
					     : !meets_clause(&parsed, operation, clause))
			return false;
	}
	return true;
}
