#include "sbom/versions/semver.h"

#include "base/text/str.h"

struct semver {
	struct str release, prerelease;
};

static struct semver split(const char *text)
{
	struct str rest = str_trim(str_from(text));
	struct semver version;

	str_take(&rest, "=v ");
	rest = str_take_until(&rest, "+");
	version.release = str_take(&rest, DIGITS ".");
	str_eat_prefix(&rest, "-"); /* npm's oldest packages have none: 1.0.0beta */
	version.prerelease = rest;
	return version;
}

static bool is_number(struct str identifier)
{
	return str_take(&identifier, DIGITS).len && !identifier.len;
}

static int compare_identifiers(struct str a, struct str b)
{
	if (is_number(a) != is_number(b))
		return is_number(a) ? -1 : 1;
	return is_number(a) ? str_compare_numbers(a, b) : str_compare(a, b);
}

static struct str take_identifier(struct str *rest)
{
	struct str identifier = str_take_until(rest, ".");

	str_eat_prefix(rest, ".");
	return identifier;
}

static int compare_releases(struct str a, struct str b)
{
	int order = 0;

	while (!order && (a.len || b.len))
		order = str_compare_numbers(take_identifier(&a), take_identifier(&b));
	return order;
}

static int compare_prereleases(struct str a, struct str b)
{
	int order = 0;

	if (!a.len || !b.len) /* a release comes after its prereleases */
		return COMPARE(!a.len, !b.len);
	while (!order && a.len && b.len)
		order = compare_identifiers(take_identifier(&a), take_identifier(&b));
	return order ?: COMPARE(a.len, b.len);
}

int semver_compare(const char *a, const char *b)
{
	struct semver left = split(a), right = split(b);

	return compare_releases(left.release, right.release)
		       ?: compare_prereleases(left.prerelease, right.prerelease);
}

int nuget_version_compare(const char *a, const char *b)
{
	AUTO(arena) scratch = { 0 };

	return semver_compare(lowercase(&scratch, str_from(a)), lowercase(&scratch, str_from(b)));
}

int pub_version_compare(const char *a, const char *b)
{
	struct str left = str_from(strchr(a, '+')), right = str_from(strchr(b, '+'));
	int order = semver_compare(a, b);

	if (order || !left.len || !right.len)
		return order ?: COMPARE(left.len, right.len);
	return compare_prereleases(str_skip(left, 1), str_skip(right, 1));
}

int numbers_compare(const char *a, const char *b)
{
	struct str left = str_from(a), right = str_from(b);
	int order = 0;

	while (!order && left.len && right.len) {
		order = str_compare_numbers(str_take(&left, DIGITS), str_take(&right, DIGITS));
		str_take_until(&left, DIGITS);
		str_take_until(&right, DIGITS);
	}
	return order ?: COMPARE(left.len, right.len);
}
