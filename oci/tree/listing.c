/*
 * The layout: MARK; then the blobs, the removed paths and the entries, each as a count and that
 * many items. A number is LEB128. A string is its length, its bytes and a NUL. An entry names its
 * origin only if that differs from the one before.
 */
#include "oci/tree/listing.h"

#include "base/memory/map.h"
#include "oci/tree/content.h"

#include <sys/stat.h>

#define MARK "listing 3\n" /* a new layout needs a new one */

static void put_number(struct buf *out, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		buf_putc(out, (char)(number | 0x80));
	buf_putc(out, (char)number);
}

static void put_string(struct buf *out, struct str text)
{
	put_number(out, text.len);
	buf_put_str(out, text);
	buf_putc(out, '\0');
}

/* Returns a map from each blob to its place in the list. */
static struct map put_blobs(struct arena *arena, struct buf *out, const struct entries *entries)
{
	const struct digests blobs = content_sources(arena, entries);
	struct map places = { 0 };

	put_number(out, blobs.len);
	for (size_t i = 0; i < blobs.len; i++) {
		buf_put_str(out, digest_bytes(&blobs.items[i]));
		map_put_str(arena, &places, digest_bytes(&blobs.items[i]),
			    arena_copy(arena, &i, sizeof(i)));
	}
	return places;
}

static void put_entry(struct buf *out, const struct map *places, const struct tree_entry *entry,
		      const struct origin *last_origin)
{
	put_string(out, str_from(entry->path));
	put_number(out, entry->origin != last_origin);
	if (entry->origin != last_origin)
		put_string(out, str_from(origin_text(entry->origin)));
	put_string(out, str_from(entry->link ?: entry->hardlink));
	put_number(out, entry->mode);
	put_number(out, entry->uid);
	put_number(out, entry->gid);
	put_number(out, entry->has_owner_name);
	put_number(out, entry->xattrs.len);
	vec_each (xattr, &entry->xattrs) {
		put_string(out, str_from(xattr->name));
		put_string(out, xattr->value);
	}
	if (!S_ISREG(entry->mode))
		return;
	buf_put_str(out, digest_bytes(&entry->content.digest));
	put_number(out, entry->content.size);
	if (!entry->content.size)
		return;
	put_number(out, *(const size_t *)map_get_str(places, digest_bytes(&entry->source)));
	put_number(out, entry->offset);
}

void listing_encode(const struct tree_changes *changes, struct buf *out)
{
	AUTO(arena) scratch = { 0 };

	buf_puts(out, MARK);
	struct map places = put_blobs(&scratch, out, &changes->written);

	put_number(out, changes->removed.len);
	vec_each (path, &changes->removed)
		put_string(out, str_from(*path));
	put_number(out, changes->written.len);
	vec_each (entry, &changes->written)
		put_entry(out, &places, *entry,
			  entry > changes->written.items ? entry[-1]->origin : NULL);
}

/* After a fault every take_ function yields something harmless, so callers check once. */
struct reader {
	struct arena *arena;
	struct str rest;
	bool is_malformed;
	const struct origin *last_origin;
};

static struct str take_bytes(struct reader *reader, uint64_t len)
{
	struct str bytes = { reader->rest.ptr, len };

	reader->is_malformed |= len > reader->rest.len;
	if (reader->is_malformed)
		return str_from("");
	reader->rest.ptr += len;
	reader->rest.len -= len;
	return bytes;
}

static uint64_t take_number(struct reader *reader)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < 64 && reader->rest.len; shift += 7) {
		uint8_t byte = *reader->rest.ptr++;

		reader->rest.len--;
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	reader->is_malformed = true;
	return 0;
}

static struct str take_string(struct reader *reader)
{
	struct str text = take_bytes(reader, take_number(reader));

	reader->is_malformed |= *take_bytes(reader, 1).ptr != '\0';
	return reader->is_malformed ? str_from("") : text;
}

static struct digest take_digest(struct reader *reader)
{
	struct digest digest = { 0 };
	struct str bytes = take_bytes(reader, sizeof(digest.bytes));

	memcpy(digest.bytes, bytes.ptr, bytes.len);
	return digest;
}

static void take_content(struct reader *reader, const struct digests *blobs,
			 struct tree_entry *entry)
{
	entry->content.digest = take_digest(reader);
	entry->content.size = take_number(reader);
	if (!entry->content.size)
		return;
	uint64_t place = take_number(reader);

	entry->offset = take_number(reader);
	if (place < blobs->len)
		entry->source = blobs->items[place];
	else
		reader->is_malformed = true;
}

static const struct tree_entry *take_entry(struct reader *reader, const struct digests *blobs)
{
	struct tree_entry *entry = arena_new(reader->arena, struct tree_entry);

	entry->path = take_string(reader).ptr;
	if (take_number(reader))
		reader->last_origin = origin_parse(take_string(reader).ptr);
	const char *link = take_string(reader).ptr;

	entry->origin = reader->last_origin;
	entry->mode = take_number(reader);
	entry->uid = take_number(reader);
	entry->gid = take_number(reader);
	entry->has_owner_name = take_number(reader);
	entry->link = S_ISLNK(entry->mode) ? link : NULL;
	entry->hardlink = S_ISREG(entry->mode) && *link ? link : NULL;
	for (uint64_t left = take_number(reader); left && !reader->is_malformed; left--) {
		const char *name = take_string(reader).ptr;

		vec_push(reader->arena, &entry->xattrs,
			 { .name = name, .value = take_string(reader) });
	}
	if (S_ISREG(entry->mode))
		take_content(reader, blobs, entry);
	return entry;
}

bool listing_decode(struct arena *arena, struct str bytes, struct tree_changes *out,
		    struct digests *needed)
{
	struct reader reader = { .arena = arena, .rest = bytes };

	*out = (struct tree_changes){ 0 };
	*needed = (struct digests){ 0 };
	if (!str_eat_prefix(&reader.rest, MARK))
		return false;
	for (uint64_t left = take_number(&reader); left && !reader.is_malformed; left--)
		vec_push(arena, needed, take_digest(&reader));
	for (uint64_t left = take_number(&reader); left && !reader.is_malformed; left--)
		strings_push(arena, &out->removed, take_string(&reader).ptr);
	for (uint64_t left = take_number(&reader); left && !reader.is_malformed; left--)
		vec_push(arena, &out->written, take_entry(&reader, needed));
	return !reader.is_malformed && !reader.rest.len;
}

bool listing_save(const struct store *store, const struct digest *key,
		  const struct tree_changes *changes, struct error *err)
{
	AUTO(buf) bytes = { 0 };

	listing_encode(changes, &bytes);
	return store_save_record(store, key, buf_str(&bytes), err);
}

bool listing_load(struct arena *arena, const struct store *store, const struct digest *key,
		  struct tree_changes *out)
{
	struct tree_changes changes;
	struct digests needed;
	struct str bytes;

	if (!store_load_record(arena, store, key, &bytes) ||
	    !listing_decode(arena, bytes, &changes, &needed))
		return false;
	vec_each (blob, &needed)
		if (!store_has(store, blob))
			return false;
	*out = changes;
	return true;
}
