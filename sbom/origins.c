#include "sbom/origins.h"

#include "base/text/path.h"

static cJSON *member(struct arena *arena, struct map *known, cJSON *parent, const char *key,
		     const char *name, cJSON *(*create)(void))
{
	cJSON *value = map_get(known, key);

	if (!value) {
		value = create();
		json_add(parent, name, value);
		map_put(arena, known, key, value);
	}
	return value;
}

cJSON *origins_document(const struct entries *entries)
{
	AUTO(arena) scratch = { 0 };
	struct map origins = { 0 }, folders = { 0 };
	cJSON *document = cJSON_CreateObject(), *names = NULL;
	const struct tree_entry *previous = NULL;

	vec_each (item, entries) {
		const struct tree_entry *entry = *item;
		const char *name = path_name(entry->path);
		size_t folder_len = name - entry->path;

		if (!previous || previous->origin != entry->origin ||
		    path_name(previous->path) != previous->path + folder_len ||
		    strncmp(previous->path, entry->path, folder_len) != 0) {
			const char *folder = path_parent(&scratch, entry->path);
			cJSON *origin = member(&scratch, &origins, document, entry->origin->text,
					       entry->origin->text, cJSON_CreateObject);

			names = member(
				&scratch, &folders, origin,
				arena_printf(&scratch, "%s\n%s", entry->origin->text, folder),
				folder, cJSON_CreateArray);
		}
		json_append(names, json_string(name));
		previous = entry;
	}
	return document;
}

void origins_parse(struct arena *arena, const cJSON *document, struct map *out)
{
	json_each (folders, document) {
		const struct origin *origin = origin_parse(folders->string);

		json_each (names, folders)
			json_each (name, names)
				if (names->string && cJSON_IsString(name))
					map_put(arena, out,
						path_join(arena, names->string, name->valuestring),
						origin);
	}
}
