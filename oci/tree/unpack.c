#include "oci/tree/unpack.h"

#include "base/io/file.h"
#include "base/memory/map.h"
#include "base/text/path.h"
#include "oci/tree/content.h"
#include "oci/tree/listing.h"

#include <fcntl.h>

struct reading {
	struct arena *arena;
	const struct unpack_source *source;
	struct archive_reader *reader;
	struct pack *pack; /* for a zip */
	struct unpacked *out;
	uint64_t room; /* bytes left under the limit */
	struct tree_budget budget;
	struct map files;
};

static bool names_root(const char *name)
{
	return !name || !*name || streq(name, "root");
}

static const char *refusal(const struct archive_member *member, const char *path, bool is_layer)
{
	uint32_t mode = member->mode;

	if (S_ISCHR(mode) || S_ISBLK(mode))
		return "a device";
	if (!S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode) && !S_ISFIFO(mode))
		return "of a type that an image cannot hold";
	if (member->is_sparse)
		return "a sparse file";
	if (!is_layer && strstr(path, "/.wh."))
		return "a whiteout";
	if (member->uid < 0 || member->uid >= UINT32_MAX || member->gid < 0 ||
	    member->gid >= UINT32_MAX)
		return "owned by an impossible id";
	if (S_ISLNK(mode) && (!member->symlink || !*member->symlink))
		return "a link without a target";
	return NULL;
}

static bool read_hardlink(struct reading *reading, const char *target, struct tree_entry *entry,
			  struct error *err)
{
	const char *path = entry->path;
	AUTO(arena) scratch = { 0 };

	if (!path_normalize(&scratch, target, &target, err))
		return false;
	struct tree_entry *first = map_get(&reading->files, target);

	if (!first && reading->source->is_layer) {
		entry->hardlink = arena_strdup(reading->arena, target);
		return true;
	}
	if (!first)
		return fail(err, FAULT_INPUT,
			    "links to %s, which is not an earlier file of the archive", target);
	if (S_ISREG(first->mode)) /* a hard link to a symlink or a pipe is simply a copy */
		first->hardlink = first->hardlink ?: first->path;
	*entry = *first;
	entry->path = path;
	return true;
}

static bool read_content(struct reading *reading, const struct archive_member *member,
			 struct tree_entry *entry, struct error *err)
{
	AUTO(hasher) hasher = { 0 };

	if (member->size > reading->room)
		return archive_fail_expansion(reading->source->max_size, err);
	reading->room -= member->size;
	if (!archive_stream(reading->reader, member->size,
			    reading->pack ? pack_sink(reading->pack) : hasher_sink(&hasher), err))
		return false;
	if (reading->pack) {
		pack_end_file(reading->pack, entry);
		return true;
	}
	entry->content = (struct blob){ hasher_finish(&hasher), member->size };
	entry->source = reading->out->tar.digest;
	entry->offset = member->data_offset;
	return true;
}

static bool read_member(struct reading *reading, const struct archive_member *member,
			struct error *err)
{
	struct arena *arena = reading->arena;
	struct tree_entry *entry = arena_new(arena, struct tree_entry);
	AUTO(arena) scratch = { 0 };

	if (reading->source->is_layer && (S_ISCHR(member->mode) || S_ISBLK(member->mode)))
		return tree_budget_spend(&reading->budget, entry, err);
	if (!path_normalize(&scratch, member->path, &entry->path, err))
		return false;
	entry->path = arena_strdup(arena, entry->path); /* no longer than the budget is told */
	const char *problem = refusal(member, entry->path, reading->source->is_layer);

	if (problem)
		return fail(err, FAULT_INPUT, "is %s", problem);
	entry->mode = member->mode;
	entry->uid = member->uid;
	entry->gid = member->gid;
	entry->link = S_ISLNK(member->mode) ? arena_strdup(arena, member->symlink) : NULL;
	entry->has_owner_name = !names_root(member->user) || !names_root(member->group);
	entry->xattrs = xattrs_copy(arena, &member->xattrs);
	if (!tree_budget_spend(&reading->budget, entry, err))
		return false;
	if (member->hardlink ? !read_hardlink(reading, member->hardlink, entry, err)
			     : S_ISREG(member->mode) && !read_content(reading, member, entry, err))
		return false;
	if (!S_ISDIR(entry->mode))
		map_put(arena, &reading->files, entry->path, entry);
	vec_push(arena, &reading->out->entries, entry);
	return true;
}

static bool read_members(struct reading reading, struct extent archive, struct error *err)
{
	AUTO(archive_reader) reader = { 0 };
	const struct archive_member *member;

	reading.reader = &reader;
	if (!archive_open(&reader, archive, err))
		return false;
	while (archive_next(&reader, &member, err)) {
		if (!member)
			return true;
		if (!read_member(&reading, member, err))
			return fail_within(err, "entry \"%.200s\"", member->path);
	}
	return false;
}

/* Names the entry that was being written when decompression stopped. */
static bool fail_in_last_entry(const struct store_writer *writer, struct error *err)
{
	AUTO_FD fd = openat(writer->store->work.fd, writer->name, O_RDONLY | O_CLOEXEC);
	AUTO(archive_reader) reader = { 0 };
	AUTO(error) ignored = { 0 };
	const struct archive_member *member;
	AUTO(buf) last = { 0 };

	if (fd >= 0 && archive_open(&reader, (struct extent){ fd, 0, writer->size }, &ignored))
		while (archive_next(&reader, &member, &ignored) && member) {
			buf_truncate(&last, 0);
			buf_puts(&last, member->path);
		}
	return last.len && fail_within(err, "entry \"%.200s\"", last.data);
}

static bool read_archive(struct arena *arena, const struct store *store,
			 const struct unpack_source *source, struct unpacked *out,
			 struct error *err)
{
	struct reading reading = { arena, source, .out = out, .room = source->max_size };
	AUTO(store_writer) writer = { .store = store };
	AUTO(pack) pack = { .writer.store = store };
	AUTO_FD packed = -1;
	AUTO_FD plain = -1;

	if (!store_open_blob(store, &source->blob, &packed, err))
		return false;
	const struct extent archive = { packed, source->offset, source->size };

	if (archive_is_zip(archive)) {
		reading.pack = &pack;
		return read_members(reading, archive, err) && pack_commit(&pack, err);
	}
	if (!decompress(archive, source->max_size, store_sink(&writer), err))
		return fail_in_last_entry(&writer, err);
	return store_commit(&writer, NULL, &out->tar, err) &&
	       store_open_blob(store, &out->tar.digest, &plain, err) &&
	       read_members(reading, (struct extent){ plain, 0, out->tar.size }, err);
}

static struct digest cache_key(const struct unpack_source *source)
{
	AUTO(hasher) hasher = { 0 };

	hasher_add_text(&hasher, "unpack 1");
	hasher_add_digest(&hasher, &source->blob);
	hasher_add_uint(&hasher, source->offset);
	hasher_add_uint(&hasher, source->size);
	hasher_add_uint(&hasher, source->max_size);
	hasher_add_uint(&hasher, source->is_layer);
	return hasher_finish(&hasher);
}

/* The cached listing ends with one more entry, which stands for the tar itself. */
bool unpack(struct arena *arena, const struct store *store, const struct unpack_source *source,
	    struct unpacked *out, struct error *err)
{
	struct unpack_source bounded = *source;

	bounded.max_size = source->max_size ?: UNPACK_MAX_SIZE;
	struct digest key = cache_key(&bounded);

	struct tree_changes listing;

	if (listing_load(arena, store, &key, &listing) && listing.written.len) {
		out->entries = listing.written;
		out->tar = out->entries.items[--out->entries.len]->content;
		return true;
	}
	*out = (struct unpacked){ 0 };
	if (!read_archive(arena, store, &bounded, out, err))
		return false;
	const struct tree_entry tar = { .mode = S_IFREG,
					.content = out->tar,
					.source = out->tar.digest };

	vec_push(arena, &out->entries, &tar);
	bool saved =
		listing_save(store, &key, &(struct tree_changes){ .written = out->entries }, err);

	out->entries.len--;
	return saved;
}
