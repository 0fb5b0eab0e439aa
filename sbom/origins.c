#include "sbom/origins.h"

#include "base/text/path.h"
#include "base/text/text.h"

/* JSON cannot hold a byte that is not UTF-8, so it is written in hex after this, which no path has.
 */
#define BYTE_MARK "//"

static const char *spell(struct arena *arena, const char *path)
{
	AUTO(buf) spelt = { 0 };

	if (utf8_is_valid(str_from(path)))
		return path;
	for (struct str rest = str_from(path); rest.len;) {
		size_t len = utf8_sequence_len(rest);

		if (len)
			buf_append(&spelt, rest.ptr, len);
		else
			buf_printf(&spelt, BYTE_MARK "%02x", (unsigned char)*rest.ptr);
		rest = str_skip(rest, len ?: 1);
	}
	return buf_keep(arena, &spelt).ptr;
}

static const char *unspell(struct arena *arena, const char *spelt)
{
	AUTO(buf) path = { 0 };
	uint64_t byte;

	if (!strstr(spelt, BYTE_MARK))
		return spelt;
	for (struct str rest = str_from(spelt), after; rest.len;) {
		after = rest;
		bool is_byte = str_eat_prefix(&after, BYTE_MARK) && after.len >= 2 &&
			       str_to_uint((struct str){ after.ptr, 2 }, 16, &byte);

		buf_putc(&path, is_byte ? (char)byte : *rest.ptr);
		rest = is_byte ? str_skip(after, 2) : str_skip(rest, 1);
	}
	return buf_keep(arena, &path).ptr;
}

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
				spell(&scratch, folder), cJSON_CreateArray);
		}
		json_append(names, utf8_is_valid(str_from(name))
					   ? cJSON_CreateStringReference(name)
					   : json_string(spell(&scratch, name)));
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
						path_join(arena, unspell(arena, names->string),
							  unspell(arena, name->valuestring)),
						origin);
	}
}
