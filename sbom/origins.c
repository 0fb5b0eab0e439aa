#include "sbom/origins.h"

#include "base/text/path.h"
#include "base/text/text.h"

#include <sys/param.h>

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

/* One origin's files in one folder. */
struct listed_folder {
	struct str path;
	struct buf names; /* printed */
};

struct listed_origin {
	const char *text;
	struct map by_path;
	VEC(struct listed_folder *) folders;
};

struct listing {
	struct arena arena;
	struct map by_text;
	VEC(struct listed_origin *) origins;
};

static struct listed_folder *folder_for(struct listing *listing, const char *text, struct str path)
{
	struct arena *arena = &listing->arena;
	struct listed_origin *origin = map_get(&listing->by_text, text);

	if (!origin) {
		origin = arena_new(arena, struct listed_origin);
		origin->text = text;
		map_put(arena, &listing->by_text, text, origin);
		vec_push(arena, &listing->origins, origin);
	}
	struct listed_folder *folder = map_get_str(&origin->by_path, path);

	if (!folder) {
		folder = arena_new(arena, struct listed_folder);
		folder->path = path;
		map_put_str(arena, &origin->by_path, path, folder);
		vec_push(arena, &origin->folders, folder);
	}
	return folder;
}

static void listing_release(struct listing *listing)
{
	vec_each (origin, &listing->origins)
		vec_each (folder, &(*origin)->folders)
			buf_release(&(*folder)->names);
	arena_release(&listing->arena);
}

static void print_origin(struct arena *arena, const struct listed_origin *origin, struct buf *out)
{
	json_print_string(out, utf8_repair(arena, str_from(origin->text)));
	buf_puts(out, ":{");
	vec_each (folder, &origin->folders) {
		if (folder > origin->folders.items)
			buf_putc(out, ',');
		json_print_string(out, spell(arena, str_dup(arena, (*folder)->path)));
		buf_puts(out, ":[");
		buf_put_str(out, buf_str(&(*folder)->names));
		buf_putc(out, ']');
	}
	buf_putc(out, '}');
}

/* Printed directly, since a JSON value for each path would take more memory than the tree. */
struct str origins_print(struct arena *arena, const struct entries *entries)
{
	AUTO(listing) listing = { 0 };
	struct listed_folder *folder = NULL;
	AUTO(buf) out = { 0 };

	vec_each (item, entries) {
		const struct tree_entry *entry = *item;
		const char *name = path_name(entry->path);
		const struct str parent = { entry->path, MAX(name - entry->path - 1, 1) };

		if (!folder || item[-1]->origin != entry->origin || !str_eq(parent, folder->path))
			folder = folder_for(&listing, entry->origin->text, parent);
		if (folder->names.len)
			buf_putc(&folder->names, ',');
		json_print_string(&folder->names, spell(&listing.arena, name));
	}
	buf_putc(&out, '{');
	vec_each (origin, &listing.origins) {
		if (origin > listing.origins.items)
			buf_putc(&out, ',');
		print_origin(&listing.arena, *origin, &out);
	}
	buf_putc(&out, '}');
	return buf_hand_over(arena, &out);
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
