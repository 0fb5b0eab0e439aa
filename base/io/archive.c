#include "base/io/archive.h"

#include "base/io/file.h"
#include "base/text/units.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHUNK_SIZE (128 * KIB)

struct archive_state {
	struct archive *handle;
	struct extent source;
	uint64_t position;
	locale_t names_locale;
	struct arena member_arena;
	struct archive_member member;
	char chunk[CHUNK_SIZE];
};

static la_ssize_t read_source(struct archive *handle, void *context, const void **bytes)
{
	struct archive_state *state = context;
	uint64_t left = state->source.size - state->position;
	ssize_t count = pread(state->source.fd, state->chunk, left < CHUNK_SIZE ? left : CHUNK_SIZE,
			      (off_t)(state->source.offset + state->position));

	if (count < 0)
		archive_set_error(handle, errno, "%s", strerror(errno));
	else
		state->position += count;
	*bytes = state->chunk;
	return count;
}

static la_int64_t seek_source(struct archive *handle UNUSED, void *context, la_int64_t offset,
			      int whence)
{
	struct archive_state *state = context;
	uint64_t base = whence == SEEK_SET   ? 0
			: whence == SEEK_CUR ? state->position
					     : state->source.size;

	if (base + offset > state->source.size)
		return ARCHIVE_FATAL;
	state->position = base + offset;
	return (la_int64_t)state->position;
}

void extent_release(struct extent *extent)
{
	fd_release(&extent->fd);
}

bool archive_fail_expansion(uint64_t max_size, struct error *err)
{
	fail(err, FAULT_INPUT, "expands past the limit of %s", size_format(max_size).text);
	err->reason = REASON_EXPANSION;
	return false;
}

static bool fail_damaged(struct archive_state *state, struct error *err)
{
	return fail(err, FAULT_INPUT, "cannot read the archive: %s",
		    archive_error_string(state->handle) ?: "it is damaged");
}

static struct archive_state *new_state(struct archive_reader *reader, struct extent source)
{
	struct archive_state *state = reader->state = heap_alloc(sizeof(*state));

	state->source = source;
	state->handle = archive_read_new();
	if (!state->handle)
		out_of_memory();
	archive_read_set_callback_data(state->handle, state);
	archive_read_set_read_callback(state->handle, read_source);
	archive_read_set_seek_callback(state->handle, seek_source);
	return state;
}

bool decompress(struct extent source, uint64_t max_size, struct sink sink, struct error *err)
{
	static int (*const filters[])(struct archive *) = {
		archive_read_support_filter_gzip, archive_read_support_filter_xz,
		archive_read_support_filter_zstd, archive_read_support_filter_bzip2,
		archive_read_support_filter_lzma, archive_read_support_filter_lz4,
	};
	AUTO(archive_reader) reader = { 0 };
	struct archive_state *state = new_state(&reader, source);
	struct archive_entry *entry;

	/* A filter that answers with a warning would run an external program. */
	for (size_t i = 0; i < ARRAY_LEN(filters); i++)
		if (filters[i](state->handle) != ARCHIVE_OK)
			return fail(err, FAULT_SYSTEM,
				    "this libarchive lacks a built-in decompressor");
	archive_read_support_format_raw(state->handle);
	archive_read_support_format_empty(state->handle);
	if (archive_read_open1(state->handle) != ARCHIVE_OK)
		return fail_damaged(state, err);
	int status = archive_read_next_header(state->handle, &entry);

	if (status == ARCHIVE_EOF)
		return true;
	return status == ARCHIVE_OK ? archive_stream(&reader, max_size, sink, err)
				    : fail_damaged(state, err);
}

bool archive_is_zip(struct extent source)
{
	char magic[4];

	return source.size >= sizeof(magic) &&
	       pread(source.fd, magic, sizeof(magic), (off_t)source.offset) == sizeof(magic) &&
	       (memcmp(magic, "PK\3\4", 4) == 0 || memcmp(magic, "PK\5\6", 4) == 0);
}

bool archive_open(struct archive_reader *reader, struct extent source, struct error *err)
{
	struct archive_state *state = new_state(reader, source);
	bool is_zip = archive_is_zip(source);

	/* Under "C" a tar's names keep their bytes, but a zip's UTF-8 names are lost. */
	state->names_locale = newlocale(LC_CTYPE_MASK, is_zip ? "C.UTF-8" : "C", (locale_t)0);
	if (is_zip)
		archive_read_support_format_zip_seekable(state->handle);
	else
		archive_read_support_format_tar(state->handle);
	archive_read_support_format_empty(state->handle);
	return archive_read_open1(state->handle) == ARCHIVE_OK || fail_damaged(state, err);
}

static void describe(struct archive_state *state, struct archive_entry *entry)
{
	struct archive_member *member = &state->member;
	const char *name;
	const void *value;
	size_t len;

	*member = (struct archive_member){
		.path = archive_entry_pathname(entry),
		.symlink = archive_entry_symlink(entry),
		.hardlink = archive_entry_hardlink(entry),
		.user = archive_entry_uname(entry),
		.group = archive_entry_gname(entry),
		.mode = archive_entry_mode(entry),
		.uid = archive_entry_uid(entry),
		.gid = archive_entry_gid(entry),
		.size = archive_entry_size(entry),
		.is_sparse = archive_entry_sparse_count(entry) > 0,
		.data_offset = archive_filter_bytes(state->handle, 0),
	};
	if (member->hardlink)
		member->mode = S_IFREG | (member->mode & 07777);
	arena_release(&state->member_arena);
	archive_entry_xattr_reset(entry);
	while (archive_entry_xattr_next(entry, &name, &value, &len) == ARCHIVE_OK)
		vec_push(&state->member_arena, &member->xattrs, { name, { value, len } });
	xattrs_sort(&member->xattrs);
}

bool archive_next(struct archive_reader *reader, const struct archive_member **member,
		  struct error *err)
{
	struct archive_state *state = reader->state;
	locale_t previous = uselocale(state->names_locale);
	struct archive_entry *entry;
	int status = archive_read_next_header(state->handle, &entry);

	/* The one harmless warning: a name that the locale cannot spell, kept as it is. */
	bool readable =
		status == ARCHIVE_OK ||
		(status == ARCHIVE_WARN &&
		 str_contains(str_from(archive_error_string(state->handle)), "can't be converted"));

	if (readable)
		describe(state, entry);
	uselocale(previous);
	*member = readable ? &state->member : NULL;
	if (readable && !state->member.path)
		return fail(err, FAULT_INPUT, "the archive has an entry whose name cannot be read");
	return readable || status == ARCHIVE_EOF || fail_damaged(state, err);
}

bool archive_stream(struct archive_reader *reader, uint64_t max_size, struct sink sink,
		    struct error *err)
{
	for (uint64_t total = 0;;) {
		const void *bytes;
		size_t len;
		la_int64_t offset;
		int status = archive_read_data_block(reader->state->handle, &bytes, &len, &offset);

		if (status == ARCHIVE_EOF)
			return true;
		if (status != ARCHIVE_OK)
			return fail_damaged(reader->state, err);
		if ((total += len) > max_size)
			return archive_fail_expansion(max_size, err);
		if (!sink_write(sink, bytes, len, err))
			return false;
	}
}

void archive_reader_release(struct archive_reader *reader)
{
	struct archive_state *state = reader->state;

	if (!state)
		return;
	archive_read_free(state->handle);
	if (state->names_locale)
		freelocale(state->names_locale);
	arena_release(&state->member_arena);
	free(state);
	reader->state = NULL;
}
