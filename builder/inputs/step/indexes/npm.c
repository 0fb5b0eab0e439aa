/* A package's document in an npm registry, whole or abbreviated. */
#include "base/json/json.h"
#include "builder/inputs/step/indexes/formats.h"
#include "sbom/versions/semver.h"

#define MAX_SERIES 1000

static bool was_taken(const struct index *index, const char *name, const char *version)
{
	return map_get(&index->taken->packages,
		       arena_printf(index->arena, "npm/%s@%s", name, version));
}

/*
 * npm reads the documents of other platforms' optional packages without fetching them. Their
 * version is that of the package that names them, or else the newest that a range allows.
 */
static struct strings likely_versions(const struct index *index, const cJSON *versions)
{
	struct strings likely = { 0 }, newest = { 0 };

	json_each (entry, versions) {
		const char *version = entry->string, **rival = NULL;

		if (map_get(&index->taken->packages, arena_printf(index->arena, "npm@%s", version)))
			strings_push(index->arena, &likely, version);
		if (strchr(version, '-'))
			continue;
		vec_each (other, &newest)
			rival = same_release_series(*other, version) ? other : rival;
		if (!rival && newest.len < MAX_SERIES)
			strings_push(index->arena, &newest, version);
		else if (rival && semver_compare(version, *rival) > 0)
			*rival = version;
	}
	strings_extend(index->arena, &likely, &newest);
	strings_sort_unique(&likely);
	return likely;
}

static cJSON *members_named(const cJSON *object, const struct strings *names)
{
	cJSON *kept = cJSON_CreateObject();

	vec_each (name, names)
		json_add(kept, *name, cJSON_Duplicate(json_get(object, *name), true));
	return kept;
}

static cJSON *kept_tags(const cJSON *tags, const struct strings *versions)
{
	cJSON *kept = cJSON_CreateObject();
	const char *newest = NULL;

	json_each (tag, tags)
		if (cJSON_IsString(tag) && strings_contain(versions, tag->valuestring))
			json_add(kept, tag->string, json_string(tag->valuestring));
	vec_each (version, versions)
		if (!newest || semver_compare(*version, newest) > 0)
			newest = *version;
	if (!json_get(kept, "latest"))
		json_add(kept, "latest", json_string(newest));
	return kept;
}

/* Most of an entry's bytes, and nothing that an installer reads there. */
static void drop_unread_members(cJSON *entry)
{
	const struct strings unread =
		STRINGS("readme", "maintainers", "contributors", "keywords", "devDependencies",
			"exports", "_npmUser", "_npmOperationalInternal");

	if (!cJSON_IsObject(entry))
		return;
	vec_each (name, &unread)
		cJSON_DeleteItemFromObjectCaseSensitive(entry, *name);
	cJSON *dist = cJSON_GetObjectItemCaseSensitive(entry, "dist");

	if (cJSON_IsObject(dist))
		cJSON_DeleteItemFromObjectCaseSensitive(dist, "npm-signature");
}

bool cut_npm_document(const struct index *index, struct buf *out)
{
	struct strings kept = { 0 };
	AUTO(error) ignored = { 0 };
	AUTO_JSON document = NULL;

	if (!json_parse(index->text, &document, &ignored))
		return false;
	const cJSON *versions = json_get(document, "versions"),
		    *tags = json_get(document, "dist-tags");
	const char *name = json_text(document, "name");

	if (!name || !cJSON_IsObject(versions) || !cJSON_IsObject(tags))
		return false;
	json_each (entry, versions)
		if (was_taken(index, name, entry->string))
			strings_push(index->arena, &kept, entry->string);
	if (!kept.len)
		kept = likely_versions(index, versions);
	cJSON *entries = members_named(versions, &kept);
	AUTO_JSON cut = JSON_OBJECT(
		{ "name", json_string(name) }, { "dist-tags", kept_tags(tags, &kept) },
		{ "versions", entries },
		{ "time", json_unless_empty(members_named(json_get(document, "time"), &kept)) });

	for (cJSON *entry = entries->child; entry; entry = entry->next)
		drop_unread_members(entry);
	buf_put_str(out, json_print_indented(index->arena, cut));
	return true;
}
