#include "sbom/ecosystem.h"

#include "base/str.h"
#include "base/vec.h"
#include "base/version_deb.h"
#include "base/version_pep440.h"
#include "base/version_semver.h"

#include <ctype.h>

#define SHORTEST_COMMIT 12

/* PEP 503: case does not matter, and any run of "-", "_" and "." is one "-". */
static void normalize_python_name(char *name)
{
	char *end = name;

	for (const char *at = name; *at; at++) {
		if (!strchr("-_.", *at))
			*end++ = (char)tolower((unsigned char)*at);
		else if (end == name || end[-1] != '-')
			*end++ = '-';
	}
	*end = '\0';
}

const char *package_key(struct arena *arena, const char *ecosystem, const char *name)
{
	char *key = arena_printf(arena, "%s/%s", ecosystem, name);

	if (streq(ecosystem, "pypi"))
		normalize_python_name(key);
	return key;
}

version_order *ecosystem_order(const char *ecosystem)
{
	if (streq(ecosystem, "pypi"))
		return pep440_compare;
	if (strings_contain(&STRINGS("npm", "cargo", "golang"), ecosystem))
		return semver_compare;
	return deb_version_compare;
}

bool version_has_order(const char *ecosystem, const char *version)
{
	if (!version || starts_with(version, "sha256:"))
		return false;
	return streq(ecosystem, "deb") || strlen(version) < SHORTEST_COMMIT ||
	       !consists_of(version, DIGITS "abcdef") || consists_of(version, DIGITS);
}
