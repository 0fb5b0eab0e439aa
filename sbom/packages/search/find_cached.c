#include "base/json/json.h"
#include "sbom/packages/search/find.h"
#include "sbom/packages/search/search.h"

#define TEXT(member)                                                         \
	{                                                                    \
		.key = #member, .offset = offsetof(struct component, member) \
	}

static const struct {
	const char *key;
	size_t offset;
} texts[] = {
	TEXT(ecosystem),   TEXT(name),		 TEXT(version),	 TEXT(purl),
	TEXT(source_name), TEXT(source_version), TEXT(supplier), TEXT(homepage),
	TEXT(summary),	   TEXT(license),	 TEXT(found_at),
};

static const char **text_of(struct component *component, size_t index)
{
	return (const char **)((char *)component + texts[index].offset);
}

static struct digest key_of(const struct digest *tree, const struct linux_distribution *os)
{
	AUTO(hasher) key = { 0 };

	hasher_add_text(&key, "installed packages, " FINDERS_VERSION);
	hasher_add_text(&key, os->name);
	hasher_add_text(&key, os->version);
	hasher_add_digest(&key, tree);
	return hasher_finish(&key);
}

static cJSON *component_to_json(struct component *component)
{
	cJSON *json = JSON_OBJECT({ "origin", json_string(origin_text(component->origin)) },
				  { "depends_on", json_strings(&component->depends_on) });

	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		json_add(json, texts[i].key, json_string(*text_of(component, i)));
	return json;
}

static struct str encode(struct arena *arena, const struct inventory *found)
{
	cJSON *components = cJSON_CreateArray(), *gaps = cJSON_CreateArray();

	vec_each (component, &found->components)
		json_append(components, component_to_json(component));
	vec_each (gap, &found->gaps)
		json_append(gaps, json_string(gap_format(arena, gap)));
	AUTO_JSON json = JSON_OBJECT({ "os", json_string(found->os.name) },
				     { "release", json_string(found->os.version) },
				     { "components", components }, { "gaps", gaps });

	return json_print(arena, json);
}

static bool decode(struct arena *arena, struct str record, struct inventory *out, struct error *err)
{
	AUTO_JSON json = NULL;

	if (!json_parse(record, &json, err))
		return fail_within(err, "the cache's list of installed packages");
	out->os.name = arena_strdup(arena, json_text(json, "os"));
	out->os.version = arena_strdup(arena, json_text(json, "release"));
	json_each (item, json_get(json, "components")) {
		struct component component = { .origin = origin_parse(json_text(item, "origin")) };

		for (size_t i = 0; i < ARRAY_LEN(texts); i++)
			*text_of(&component, i) =
				arena_strdup(arena, json_text(item, texts[i].key));
		json_copy_strings(arena, json_get(item, "depends_on"), &component.depends_on);
		vec_push(arena, &out->components, component);
	}
	json_each (item, json_get(json, "gaps"))
		vec_push(arena, &out->gaps, gap_parse(arena, str_from(cJSON_GetStringValue(item))));
	return true;
}

bool packages_find_cached(struct arena *arena, const struct store *store, const struct tree *tree,
			  const struct digest *digest, bool ignore_cache, struct inventory *out,
			  struct error *err)
{
	AUTO(arena) scratch = { 0 };
	const struct digest key = key_of(digest, &out->os);
	struct str record;

	/* A remote must learn which files a search reads, and what rests on it is not our own. */
	if (ignore_cache || store->remote || !store_load_record(&scratch, store, &key, &record)) {
		struct inventory found = { .os = out->os };

		if (!packages_find(&scratch, store, tree,
				   ignore_cache ? SEARCH_EVERYTHING_AFRESH : SEARCH_EVERYTHING,
				   &found, err))
			return false;
		inventory_settle(&scratch, &found);
		record = encode(&scratch, &found);
		if (!store->remote && !store_save_record(store, &key, record, err))
			return false;
	}
	/* Even a fresh result is taken from its record, so that a hit cannot differ from a miss. */
	return decode(arena, record, out, err);
}
