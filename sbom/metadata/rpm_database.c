#include "sbom/metadata/rpm_database.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "base/text/units.h"

#include <fcntl.h>
#include <sqlite3.h>

#define MAX_DATABASE_SIZE GIB
#define MAX_HEADER_SIZE (256 * MIB)
#define MAX_STEPS 10000000 /* of SQLite's virtual machine, which takes a few for a row */
#define MAX_PATHS_SIZE TREE_MAX_NAMES

/* A header is two counts, an index of entries of four numbers each, and the data. */
#define NUMBER_SIZE sizeof(uint32_t)
#define ENTRY_SIZE (4 * NUMBER_SIZE)

static uint32_t number_at(struct str bytes, size_t index)
{
	uint32_t number = 0;

	if (index < bytes.len / NUMBER_SIZE)
		memcpy(&number, bytes.ptr + index * NUMBER_SIZE, NUMBER_SIZE);
	return be32toh(number);
}

bool rpm_header_parse(struct str blob, struct rpm_header *out)
{
	uint64_t index_size = (uint64_t)number_at(blob, 0) * ENTRY_SIZE,
		 data_size = number_at(blob, 1);

	if (2 * NUMBER_SIZE + index_size + data_size > blob.len)
		return false;
	out->index = (struct str){ blob.ptr + 2 * NUMBER_SIZE, index_size };
	out->data = (struct str){ out->index.ptr + index_size, data_size };
	return true;
}

struct value {
	struct str bytes; /* to the end of the data */
	uint32_t count;
};

static struct value find_value(const struct rpm_header *header, enum rpm_tag tag)
{
	for (struct str entry = header->index; entry.len; entry = str_skip(entry, ENTRY_SIZE))
		if (number_at(entry, 0) == tag && number_at(entry, 2) < header->data.len)
			return (struct value){ .bytes = str_skip(header->data, number_at(entry, 2)),
					       .count = number_at(entry, 3) };
	return (struct value){ .bytes = str_from("") };
}

static bool take_string(struct value *value, struct str *out)
{
	if (!value->count)
		return false;
	value->count--;
	return str_next(&value->bytes, '\0', out);
}

const char *rpm_header_text(struct arena *arena, const struct rpm_header *header, enum rpm_tag tag)
{
	struct value value = find_value(header, tag);
	struct str text;

	return take_string(&value, &text) && text.len ? str_dup(arena, text) : NULL;
}

uint32_t rpm_header_number(const struct rpm_header *header, enum rpm_tag tag)
{
	return number_at(find_value(header, tag).bytes, 0);
}

struct strings rpm_header_paths(struct arena *arena, const struct rpm_header *header)
{
	struct value folder_names = find_value(header, RPM_FOLDER_NAMES);
	struct value names = find_value(header, RPM_FILE_NAMES);
	const struct str indexes = find_value(header, RPM_FOLDER_INDEXES).bytes;
	VEC(struct str) folders = { 0 };
	struct strings paths = { 0 };
	uint64_t size = 0;
	struct str name;

	while (folders.len < TREE_MAX_ENTRIES && take_string(&folder_names, &name))
		vec_push(arena, &folders, name);
	for (size_t i = 0; i < TREE_MAX_ENTRIES && take_string(&names, &name); i++) {
		uint32_t index = number_at(indexes, i);

		if (index >= folders.len ||
		    (size += folders.items[index].len + name.len) > MAX_PATHS_SIZE)
			break;
		strings_pushf(arena, &paths, "%.*s%.*s", STR_ARG(folders.items[index]),
			      STR_ARG(name));
	}
	return paths;
}

struct database {
	const char *folder; /* SQLite reads a log only from a file beside the database */
	sqlite3 *handle;
	sqlite3_stmt *query;
};

static void database_release(struct database *database)
{
	sqlite3_finalize(database->query);
	sqlite3_close(database->handle);
	if (database->folder)
		file_remove_all(AT_FDCWD, database->folder);
}

static bool copy_out(const struct store *store, const struct tree_entry *file, const char *path,
		     struct error *err)
{
	if (file->content.size > MAX_DATABASE_SIZE)
		return fail(err, FAULT_INPUT, "it is larger than the limit of %s",
			    size_format(MAX_DATABASE_SIZE).text);
	AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return fail_errno(err, "cannot create %s", path);
	return content_copy(store, file, fd, err);
}

static bool fail_sqlite(const struct database *database, struct error *err)
{
	int code = sqlite3_errcode(database->handle);
	bool is_ours = code == SQLITE_IOERR || code == SQLITE_FULL || code == SQLITE_NOMEM ||
		       code == SQLITE_CANTOPEN;

	return fail(err, is_ours ? FAULT_SYSTEM : FAULT_INPUT, "cannot read RPM's database: %s",
		    sqlite3_errstr(code));
}

static int interrupt(void *context UNUSED)
{
	return 1;
}

/* The file is untrusted, and a database can hold code: views, triggers and computed columns. */
static bool open_query(struct database *database, const char *path, struct error *err)
{
	if (sqlite3_open_v2(path, &database->handle, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK)
		return fail_sqlite(database, err);
	sqlite3 *handle = database->handle;

	sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_drop_modules(handle, NULL);
	sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, (int)MAX_HEADER_SIZE);
	sqlite3_progress_handler(handle, MAX_STEPS, interrupt, NULL);
	if (sqlite3_exec(handle, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cell_size_check = ON",
			 NULL, NULL, NULL) != SQLITE_OK ||
	    sqlite3_prepare_v2(handle, "SELECT blob FROM Packages", -1, &database->query, NULL) !=
		    SQLITE_OK)
		return fail_sqlite(database, err);
	return true;
}

static bool read_rows(struct arena *arena, const struct database *database, uint64_t max_size,
		      struct rpm_headers *out, struct error *err)
{
	bool is_whole = true;
	uint64_t total = 0;
	int status;

	while ((status = sqlite3_step(database->query)) == SQLITE_ROW) {
		const void *blob = sqlite3_column_blob(database->query, 0);
		size_t size = sqlite3_column_bytes(database->query, 0);
		struct rpm_header header;

		if ((total += size) > max_size)
			return fail(err, FAULT_INPUT, "RPM's database gives more than it holds");
		if (blob &&
		    rpm_header_parse((struct str){ arena_copy(arena, blob, size), size }, &header))
			vec_push(arena, out, header);
		else
			is_whole = false;
	}
	if (status != SQLITE_DONE)
		return fail_sqlite(database, err);
	return is_whole || fail(err, FAULT_INPUT, "a package's header is damaged");
}

bool rpm_database_read(struct arena *arena, const struct store *store,
		       const struct tree_entry *file, const struct tree_entry *log,
		       struct rpm_headers *out, struct error *err)
{
	AUTO(database) database = { 0 };

	if (!store_scratch_folder(arena, store, &database.folder, err))
		return false;
	const char *path = path_join(arena, database.folder, "rpmdb");

	if (!copy_out(store, file, path, err))
		return false;
	if (log && !copy_out(store, log, arena_printf(arena, "%s-wal", path), err))
		return false;
	return open_query(&database, path, err) &&
	       read_rows(arena, &database, file->content.size + (log ? log->content.size : 0), out,
			 err);
}
