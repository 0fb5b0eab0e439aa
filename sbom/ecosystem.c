#include "sbom/ecosystem.h"

#include "base/memory/vec.h"
#include "sbom/versions/deb.h"
#include "sbom/versions/pep440.h"
#include "sbom/versions/semver.h"

#define SHORTEST_COMMIT 12

const char *python_name(struct arena *arena, struct str name)
{
	char *normal = lowercase(arena, name), *end = normal;

	for (const char *next = normal; *next; next++)
		if (!strchr("-_.", *next))
			*end++ = *next;
		else if (end == normal || end[-1] != '-')
			*end++ = '-';
	*end = '\0';
	return normal;
}

const char *package_key(struct arena *arena, const char *ecosystem, const char *name)
{
	return arena_printf(arena, "%s/%s", ecosystem,
			    streq(ecosystem, "pypi") ? python_name(arena, str_from(name)) : name);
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
