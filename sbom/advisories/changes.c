#include "sbom/advisories/changes.h"

#include "base/text/path.h"
#include "sbom/packages/table.h"

/* By source, so that a library whose package is renamed does not look fixed. */
static const char *finding_key(struct arena *arena, const struct finding *finding, const char *name)
{
	return arena_printf(
		arena, "%s %s", name,
		package_key(arena, finding->ecosystem, finding->source ?: finding->package));
}

struct findings findings_missing_from(struct arena *arena, const struct findings *findings,
				      const struct findings *other)
{
	AUTO(arena) scratch = { 0 };
	struct findings missing = { 0 };
	struct map ids = { 0 }, aliases = { 0 };

	vec_each (finding, other) {
		map_add(&scratch, &ids, finding_key(&scratch, finding, finding->id));
		vec_each (alias, &finding->aliases)
			map_add(&scratch, &aliases, finding_key(&scratch, finding, *alias));
	}
	vec_each (finding, findings) {
		const char *key = finding_key(&scratch, finding, finding->id);
		bool found = map_get(&ids, key) || map_get(&aliases, key);

		/* Not alias against alias: two CVEs may share the advisory that fixed both. */
		vec_each (alias, &finding->aliases)
			found |= map_get(&ids, finding_key(&scratch, finding, *alias)) != NULL;
		if (!found)
			vec_push(arena, &missing, *finding);
	}
	return missing;
}

static bool is_of_package(const struct finding *finding, const struct component *component)
{
	AUTO(arena) scratch = { 0 };
	const char *type = finding->ecosystem, *name = finding->package;

	/* Without a purl it may be of any type, and a jar without coordinates has no group. */
	if (streq(component->ecosystem, UNKNOWN_ECOSYSTEM) || streq(type, "maven"))
		name = strchr(component->name, '/') ? name : path_name(name);
	if (!streq(component->ecosystem, UNKNOWN_ECOSYSTEM) && !streq(component->ecosystem, type))
		return false;
	return streq(package_key(&scratch, type, component->name),
		     package_key(&scratch, type, name));
}

/* Whether the package of @finding may still be there, without having been matched. */
static bool may_be_unexamined(const struct finding *finding, const struct scan_result *result,
			      const struct inventory *inventory)
{
	bool may_be_unlisted = false;

	vec_each (gap, &result->gaps) {
		if (gap->component && is_of_package(finding, gap->component))
			return true;
		may_be_unlisted |= gap_may_hide(gap, finding->ecosystem);
	}
	if (!may_be_unlisted)
		return false;
	vec_each (component, &inventory->components)
		if (is_of_package(finding, component))
			return false;
	return true;
}

struct findings findings_fixed(struct arena *arena, const struct scan_result *before,
			       const struct scan_result *after, const struct inventory *inventory)
{
	AUTO(arena) scratch = { 0 };
	const struct findings unfound =
		findings_missing_from(&scratch, &before->findings, &after->findings);
	const struct findings gone = findings_missing_from(&scratch, &unfound, &after->undecided);
	struct findings fixed = { 0 };

	vec_each (finding, &gone)
		if (!may_be_unexamined(finding, after, inventory))
			vec_push(arena, &fixed, *finding);
	return fixed;
}
