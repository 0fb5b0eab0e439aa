#include "oci/tree/listing.h"

#include "base/memory/map.h"

/*
 * A record is a run of fixed parts, each followed by its strings and xattrs. It never leaves
 * this machine, so numbers are in native order. A new layout needs a new mark.
 */
#define LAYOUT_MARK "listing 1\n"

struct fixed_part {
	struct blob content;
	struct digest source;
	uint64_t offset;
	uint32_t mode, uid, gid, xattr_count;
};

static void put_field(struct buf *out, struct str field)
{
	uint32_t len = field.len;

	buf_append(out, &len, sizeof(len));
	buf_put_str(out, field);
	buf_putc(out, '\0');
}

bool listing_save(const struct store *store, const struct digest *key,
		  const struct entries *entries, struct error *err)
{
	AUTO(buf) out = { 0 };

	buf_puts(&out, LAYOUT_MARK);
	vec_each (item, entries) {
		const struct tree_entry *entry = *item;
		const struct fixed_part fixed = { entry->content,   entry->source, entry->offset,
						  entry->mode,	    entry->uid,	   entry->gid,
						  entry->xattrs.len };

		buf_append(&out, &fixed, sizeof(fixed));
		put_field(&out, str_from(entry->path));
		put_field(&out, str_from(entry->origin));
		put_field(&out, str_from(entry->link ?: entry->hardlink));
		vec_each (xattr, &entry->xattrs) {
			put_field(&out, str_from(xattr->name));
			put_field(&out, xattr->value);
		}
	}
	return store_save_record(store, key, buf_str(&out), err);
}

static bool take_bytes(struct str *rest, void *out, size_t len)
{
	if (rest->len < len)
		return false;
	memcpy(out, rest->ptr, len);
	*rest = str_skip(*rest, len);
	return true;
}

static bool take_field(struct str *rest, struct str *field)
{
	uint32_t len;

	if (!take_bytes(rest, &len, sizeof(len)) || rest->len <= len || rest->ptr[len])
		return false;
	*field = (struct str){ rest->ptr, len };
	*rest = str_skip(*rest, (size_t)len + 1);
	return true;
}

static bool take_entry(struct arena *arena, struct str *rest, struct tree_entry *entry)
{
	struct str path, origin, link, name, value;
	struct fixed_part fixed;

	if (!take_bytes(rest, &fixed, sizeof(fixed)) || !take_field(rest, &path) ||
	    !take_field(rest, &origin) || !take_field(rest, &link))
		return false;
	*entry = (struct tree_entry){
		.path = path.ptr,
		.origin = origin.ptr,
		.mode = fixed.mode,
		.uid = fixed.uid,
		.gid = fixed.gid,
		.link = S_ISLNK(fixed.mode) ? link.ptr : NULL,
		.content = fixed.content,
		.source = fixed.source,
		.offset = fixed.offset,
		.hardlink = S_ISREG(fixed.mode) && link.len ? link.ptr : NULL,
	};
	for (uint32_t i = 0; i < fixed.xattr_count; i++) {
		if (!take_field(rest, &name) || !take_field(rest, &value))
			return false;
		vec_push(arena, &entry->xattrs, { name.ptr, value });
	}
	return true;
}

bool listing_load(struct arena *arena, const struct store *store, const struct digest *key,
		  struct entries *out)
{
	struct map checked = { 0 };
	struct str rest;

	*out = (struct entries){ 0 };
	if (!store_load_record(arena, store, key, &rest) || !str_eat_prefix(&rest, LAYOUT_MARK))
		return false;
	while (rest.len) {
		struct tree_entry *entry = arena_new(arena, struct tree_entry);
		struct str source = { (const char *)&entry->source, sizeof(entry->source) };

		if (!take_entry(arena, &rest, entry))
			return false;
		if (entry->content.size && !map_get_str(&checked, source)) {
			if (!store_has(store, &entry->source))
				return false;
			map_put_str(arena, &checked, source, entry);
		}
		vec_push(arena, out, entry);
	}
	return true;
}

bool tree_save(const struct store *store, const struct digest *key, const struct tree *tree,
	       struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct entries entries = tree_list(&scratch, tree);

	return listing_save(store, key, &entries, err);
}

struct tree *tree_load(struct arena *arena, const struct store *store, const struct digest *key)
{
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct entries entries;

	if (!listing_load(&scratch, store, key, &entries))
		return NULL;
	struct tree *tree = tree_new(arena);

	vec_each (entry, &entries)
		if (!tree_add(tree, *entry, &ignored))
			return NULL;
	return tree;
}
