#include "oci/tree/content.h"

#include "base/io/file.h"
#include "base/memory/map.h"
#include "base/store/remote.h"
#include "base/text/units.h"

#define MAX_READ_SIZE (256 * MIB)

static bool is_excerpt(const struct store *store, const struct tree_entry *file)
{
	return store_is_deferred(store, &file->source, NULL) &&
	       store_has(store, &file->content.digest);
}

bool content_open(const struct store *store, const struct tree_entry *file, struct extent *out,
		  struct error *err)
{
	const bool is_alone = is_excerpt(store, file);

	*out = (struct extent){ .fd = -1,
				.offset = is_alone ? 0 : file->offset,
				.size = file->content.size };
	return store_open_blob(store, is_alone ? &file->content.digest : &file->source, &out->fd,
			       err);
}

bool content_stream(const struct store *store, const struct tree_entry *file, struct sink sink,
		    struct error *err)
{
	AUTO(extent) bytes = { .fd = -1 };

	return !file->content.size || (content_open(store, file, &bytes, err) &&
				       fd_stream(bytes.fd, bytes.offset, bytes.size, sink, err));
}

bool content_copy(const struct store *store, const struct tree_entry *file, int to,
		  struct error *err)
{
	AUTO(extent) bytes = { .fd = -1 };

	return !file->content.size || (content_open(store, file, &bytes, err) &&
				       fd_copy(bytes.fd, bytes.offset, bytes.size, to, err));
}

bool content_copier_copy(struct content_copier *copier, const struct store *store,
			 const struct tree_entry *file, int to, struct error *err)
{
	if (!file->content.size || is_excerpt(store, file))
		return content_copy(store, file, to, err);
	if (!copier->is_open || !digest_eq(&copier->blob, &file->source)) {
		content_copier_release(copier);
		if (!store_open_blob(store, &file->source, &copier->fd, err))
			return false;
		copier->is_open = true;
		copier->blob = file->source;
	}
	return fd_copy(copier->fd, file->offset, file->content.size, to, err);
}

void content_copier_release(struct content_copier *copier)
{
	if (copier->is_open)
		fd_release(&copier->fd);
	copier->is_open = false;
}

struct digests content_sources(struct arena *arena, const struct entries *entries)
{
	struct digests sources = { 0 };
	AUTO(arena) scratch = { 0 };
	struct map seen = { 0 };

	vec_each (entry, entries) {
		const struct str source = digest_bytes(&(*entry)->source);

		if (!(*entry)->content.size || map_get_str(&seen, source))
			continue;
		map_put_str(&scratch, &seen, source, *entry);
		vec_push(arena, &sources, (*entry)->source);
	}
	return sources;
}

bool content_prefetch(const struct store *store, const struct entries *entries, struct error *err)
{
	AUTO(arena) scratch = { 0 };

	if (!store->remote)
		return true;
	const struct digests sources = content_sources(&scratch, entries);

	return store_fetch_all_deferred(store, &sources, err);
}

void content_note_read(const struct store *store, const struct tree_entry *file)
{
	if (file->content.size)
		store_note_excerpt(store, &(struct excerpt){ .source = file->source,
							     .offset = file->offset,
							     .content = file->content });
}

bool content_read(struct arena *arena, const struct store *store, const struct tree_entry *file,
		  struct str *out, struct error *err)
{
	AUTO(buf) bytes = { 0 };

	if (file->content.size > MAX_READ_SIZE)
		return fail(err, FAULT_INPUT, "%s is larger than the limit of %s", file->path,
			    size_format(MAX_READ_SIZE).text);
	buf_reserve(&bytes, file->content.size);
	if (!content_stream(store, file, buf_sink(&bytes), err))
		return false;
	content_note_read(store, file);
	*out = buf_hand_over(arena, &bytes);
	return true;
}

bool content_set(const struct store *store, struct tree_entry *file, struct str bytes,
		 struct error *err)
{
	if (!store_put(store, bytes, &file->content, err))
		return false;
	file->source = file->content.digest;
	file->offset = 0;
	file->hardlink = NULL;
	return true;
}

bool tree_read_file(struct arena *arena, const struct tree *tree, const struct store *store,
		    const char *path, struct str *out, struct error *err)
{
	const struct tree_entry *file = tree_follow(tree, path);

	*out = str_from("");
	return !file || !S_ISREG(file->mode) || content_read(arena, store, file, out, err);
}

bool tree_write_file(struct tree *tree, const struct store *store, const char *path, uint32_t mode,
		     const struct origin *origin, struct str bytes, struct error *err)
{
	const struct tree_entry *old = tree_find(tree, path);
	struct tree_entry file = { .path = path, .mode = S_IFREG | mode };

	if (old && S_ISREG(old->mode))
		file = *old;
	file.origin = origin;
	return content_set(store, &file, bytes, err) && tree_add(tree, &file, err);
}

static bool write_to_pack(void *context, const void *bytes, size_t len, struct error *err)
{
	struct pack *pack = context;

	hasher_update(&pack->current, bytes, len);
	return store_write(&pack->writer, bytes, len, err);
}

struct sink pack_sink(struct pack *pack)
{
	return (struct sink){ write_to_pack, pack };
}

void pack_end_file(struct pack *pack, struct tree_entry *file)
{
	file->content =
		(struct blob){ hasher_finish(&pack->current), pack->writer.size - pack->start };
	file->offset = pack->start;
	pack->start = pack->writer.size;
	vec_push(&pack->arena, &pack->files, file);
}

bool pack_commit(struct pack *pack, struct error *err)
{
	struct blob blob;

	if (!pack->files.len)
		return true;
	if (!store_commit(&pack->writer, NULL, &blob, err))
		return false;
	vec_each (file, &pack->files)
		(*file)->source = blob.digest;
	return true;
}

void pack_release(struct pack *pack)
{
	store_writer_release(&pack->writer);
	hasher_release(&pack->current);
	arena_release(&pack->arena);
}
