/* Package changes as lines and as JSON. */
#include "sbom/diff.h"

const struct component *package_change_subject(const struct package_change *change)
{
	return change->kind == CHANGE_REMOVED ? change->from : change->to;
}

const char *change_kind_name(enum change_kind kind)
{
	static const char *const names[CHANGE_KINDS] = {
		[CHANGE_REHASHED] = "rehashed",	    [CHANGE_DOWNGRADED] = "downgraded",
		[CHANGE_UPGRADED] = "upgraded",	    [CHANGE_REPLACED] = "replaced",
		[CHANGE_RELICENSED] = "relicensed", [CHANGE_ADDED] = "added",
		[CHANGE_REMOVED] = "removed",
	};

	return names[kind];
}

const char *component_hash(struct arena *arena, const struct component *component)
{
	if (!digest_is_set(&component->artifact.digest))
		return component->other_hash;
	return arena_strdup(arena, digest_name(&component->artifact.digest).text);
}

const char *package_change_text(struct arena *arena, const struct package_change *change)
{
	const struct component *from = change->from, *to = change->to,
			       *either = package_change_subject(change);
	const char *name = either->name,
		   *version = component_stated_version(either) ?: "(no version)";

	if (change->kind == CHANGE_ADDED || change->kind == CHANGE_REMOVED)
		return arena_printf(arena, "%c %s %s", change->kind == CHANGE_ADDED ? '+' : '-',
				    name, version);
	if (change->kind == CHANGE_REHASHED)
		return arena_printf(arena, "! %s %s: SAME VERSION, DIFFERENT HASH", name, version);
	if (change->kind == CHANGE_RELICENSED)
		return arena_printf(arena, "~ %s %s: licence %s -> %s", name, version,
				    from->license, to->license);
	return arena_printf(arena, "~ %s %s -> %s%s", name,
			    component_stated_version(from) ?: "(no version)", version,
			    change->kind == CHANGE_DOWNGRADED ? " (downgraded)" : "");
}

const char *package_changes_summary(struct arena *arena, const struct package_changes *changes)
{
	struct strings parts = { 0 };

	for (enum change_kind kind = 0; kind < CHANGE_KINDS; kind++)
		if (changes->counts[kind])
			strings_pushf(arena, &parts, "%zu %s", changes->counts[kind],
				      change_kind_name(kind));
	return parts.len ? strings_join(arena, &parts, ", ") : "no package changed";
}

static cJSON *from_to(const char *from, const char *to)
{
	return JSON_OBJECT({ "from", json_string(from) }, { "to", json_string(to) });
}

static cJSON *change_to_json(const struct package_change *change)
{
	const struct component *from = change->from, *to = change->to,
			       *either = package_change_subject(change);
	cJSON *json = JSON_OBJECT({ "name", json_string(either->name) },
				  { "ecosystem", json_string(either->ecosystem) },
				  { "purl", json_string(either->purl) });
	AUTO(arena) scratch = { 0 };

	if (change->kind != CHANGE_ADDED && change->kind != CHANGE_REMOVED) {
		json_add(json, "kind", json_string(change_kind_name(change->kind)));
		json_add(json, "from", json_string(component_stated_version(from) ?: ""));
		json_add(json, "to", json_string(component_stated_version(to) ?: ""));
		if (change->license_changed)
			json_add(json, "license", from_to(from->license, to->license));
		if (change->kind == CHANGE_REHASHED)
			json_add(json, "hash",
				 from_to(component_hash(&scratch, from),
					 component_hash(&scratch, to)));
	} else {
		json_add(json, "version", json_string(component_stated_version(either) ?: ""));
		json_add(json, "license", json_string(either->license));
	}
	if (change->growth)
		json_add(json, "size_change", json_int(change->growth));
	return json;
}

cJSON *package_changes_to_json(const struct package_changes *changes)
{
	cJSON *added = cJSON_CreateArray(), *removed = cJSON_CreateArray(),
	      *changed = cJSON_CreateArray();

	vec_each (change, changes)
		json_append(change->kind == CHANGE_ADDED     ? added
			    : change->kind == CHANGE_REMOVED ? removed
							     : changed,
			    change_to_json(change));
	return JSON_OBJECT({ "added", added }, { "removed", removed }, { "changed", changed },
			   { "unchanged", json_int(changes->unchanged) });
}
