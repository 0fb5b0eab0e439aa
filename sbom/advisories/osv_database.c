#include "sbom/advisories/osv_database.h"

#include "base/io/archive.h"
#include "base/io/file.h"
#include "base/text/path.h"
#include "base/text/text.h"
#include "base/text/units.h"

#include <fcntl.h>
#include <sys/stat.h>

#define RECORD_MAX_SIZE (64 * MIB)
#define TOTAL_MAX_SIZE (32 * GIB)
#define MOST_RECORDS 10000000
#define DEEPEST_FOLDER 16 /* which also ends a loop of links */

struct walk {
	osv_visitor *visit;
	void *context;
	struct arena arena;
	VEC(struct digest) digests;
	uint64_t size;
	int64_t newest;
};

static void walk_release(struct walk *walk)
{
	arena_release(&walk->arena);
}

/* Advisories quote exploits, NUL and all. One such must not make a whole export unreadable. */
static void replace_escaped_nuls(char *text)
{
	for (char *at = text; (at = strchr(at, '\\')) && at[1]; at += 2)
		if (starts_with(at, "\\u0000"))
			mempcpy(at + 2, "fffd", 4);
}

static bool read_record(struct walk *walk, struct str saved, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO_JSON record = NULL;
	const char *id;
	struct str text;
	int64_t date = 0;

	if ((walk->size += saved.len) > TOTAL_MAX_SIZE)
		return fail(err, FAULT_INPUT, "the advisories take more than the limit of %s",
			    size_format(TOTAL_MAX_SIZE).text);
	if (walk->digests.len == MOST_RECORDS)
		return fail(err, FAULT_INPUT, "there are more than %d advisories", MOST_RECORDS);
	if (!text_decode(&scratch, saved, &text, err))
		return false;
	vec_push(&walk->arena, &walk->digests, digest_of(text));
	replace_escaped_nuls((char *)text.ptr);
	if (!json_parse(text, &record, err))
		return false;
	if (!json_need_text(record, "id", &id, err))
		return fail_within(err, "not an OSV advisory");
	const char *date_key = json_get(record, "modified") ? "modified" : "published";

	if (json_get(record, date_key) && !json_need_time(record, date_key, &date, err))
		return false;
	if (date > walk->newest)
		walk->newest = date;
	return walk->visit(walk->context, record, date, err);
}

/* macOS adds "._NAME" files to the archives that it makes, and git keeps ".git". */
static bool is_hidden(const char *path)
{
	return *path_name(path) == '.';
}

static bool read_zip(struct walk *walk, struct extent file, struct error *err)
{
	AUTO(archive_reader) reader = { 0 };
	AUTO(buf) text = { 0 };
	const struct archive_member *member;

	if (!archive_open(&reader, file, err))
		return false;
	while (archive_next(&reader, &member, err)) {
		if (!member)
			return true;
		if (!S_ISREG(member->mode) || !ends_with(member->path, ".json") ||
		    is_hidden(member->path))
			continue;
		buf_truncate(&text, 0);
		if (!archive_stream(&reader, RECORD_MAX_SIZE, buf_sink(&text), err) ||
		    !read_record(walk, buf_str(&text), err))
			return fail_within(err, "%s", member->path);
	}
	return false;
}

static bool read_path(struct walk *walk, int dirfd, const char *path, int depth, struct error *err);

static bool read_folder(struct walk *walk, int fd, int depth, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct strings names = { 0 };
	struct stat status;

	if (depth > DEEPEST_FOLDER)
		return fail(err, FAULT_INPUT, "folders are nested more than %d deep",
			    DEEPEST_FOLDER);
	if (!folder_list(&scratch, fd, &names, err))
		return false;
	vec_each (name, &names) {
		bool wanted = ends_with(*name, ".json") || ends_with(*name, ".zip") ||
			      (!fstatat(fd, *name, &status, 0) && S_ISDIR(status.st_mode));

		if (wanted && !is_hidden(*name) && !read_path(walk, fd, *name, depth + 1, err))
			return fail_within(err, "%s", *name);
	}
	return true;
}

static bool read_path(struct walk *walk, int dirfd, const char *path, int depth, struct error *err)
{
	AUTO_FD fd = openat(dirfd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	AUTO(arena) scratch = { 0 };
	struct stat status;
	struct str text;

	if (fd < 0 || fstat(fd, &status) != 0)
		return fail_errno(err, "cannot open it");
	if (S_ISDIR(status.st_mode))
		return read_folder(walk, fd, depth, err);
	if (!S_ISREG(status.st_mode))
		return fail(err, FAULT_INPUT, "neither a file nor a folder");
	struct extent file = { .fd = fd, .offset = 0, .size = status.st_size };

	if (ends_with(path, ".zip") || archive_is_zip(file))
		return read_zip(walk, file, err);
	return fd_read_all(&scratch, fd, RECORD_MAX_SIZE, &text, err) &&
	       read_record(walk, text, err);
}

static int compare_digests(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct digest));
}

bool osv_database_read(const struct osv_sources *sources, osv_visitor *visit, void *context,
		       struct database_facts *out, struct error *err)
{
	AUTO(walk) walk = { .visit = visit, .context = context };
	AUTO(hasher) hasher = { 0 };

	vec_each (source, sources) {
		size_t before = walk.digests.len;

		if (!file_exists(source->path)) {
			fail(err, FAULT_INPUT, "the database %s does not exist", source->name);
			return fail_hint(
				err,
				"name a folder of OSV advisories, OSV's all.zip, or mirror:NAME");
		}
		if (!read_path(&walk, AT_FDCWD, source->path, 0, err))
			return fail_within(err, "%s", source->name);
		if (walk.digests.len == before) {
			fail(err, FAULT_INPUT, "the database %s is empty", source->name);
			return fail_hint(
				err, "give a folder of OSV advisories (*.json), or OSV's all.zip");
		}
	}
	vec_sort(&walk.digests, compare_digests);
	vec_each (digest, &walk.digests)
		hasher_update(&hasher, digest, sizeof(*digest));
	*out = (struct database_facts){ .digest = hasher_finish(&hasher),
					.date = walk.newest,
					.records = walk.digests.len };
	return true;
}
