#include "sbom/metadata/jar.h"

#include "base/io/file.h"
#include "base/memory/map.h"
#include "base/text/path.h"
#include "sbom/metadata/pom.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_DEPTH 4
#define MAX_MEMBERS 2000000    /* in all of one file's archives, */
#define MAX_EXPANDED (4 * GIB) /* and the bytes taken out of them */
#define MAX_NESTED_SIZE (512 * MIB)
#define MAX_POM_SIZE (4 * MIB)
#define MAX_LAUNCHER_SIZE (64 * KIB)

struct walk {
	struct arena *arena;
	struct jars *jars;
	uint64_t members, expanded;
};

/* One archive, while it is read. */
struct opened_jar {
	struct walk *walk;
	struct jar *jar;
	int depth;
	struct archive_reader reader;
	struct arena scratch;
	struct strings folders; /* of its libraries */
	struct map licenses;	/* by folder */
};

static void opened_jar_release(struct opened_jar *opened)
{
	archive_reader_release(&opened->reader);
	arena_release(&opened->scratch);
}

bool is_jar_name(const char *path)
{
	static const char *const suffixes[] = { ".jar", ".war", ".ear", ".hpi", ".jpi", ".nar" };
	struct str suffix = str_from(strrchr(path, '.'));

	for (size_t i = 0; i < ARRAY_LEN(suffixes); i++)
		if (str_is_nocase(suffix, suffixes[i]))
			return true;
	return false;
}

struct counted_sink {
	struct walk *walk;
	struct sink sink;
};

static bool write_counted(void *context, const void *bytes, size_t len, struct error *err)
{
	struct counted_sink *counted = context;

	if ((counted->walk->expanded += len) > MAX_EXPANDED)
		return archive_fail_expansion(MAX_EXPANDED, err);
	return sink_write(counted->sink, bytes, len, err);
}

static bool extract(struct opened_jar *opened, uint64_t max_size, struct sink sink,
		    struct error *err)
{
	struct counted_sink counted = { .walk = opened->walk, .sink = sink };

	return archive_stream(&opened->reader, max_size,
			      (struct sink){ .write = write_counted, .context = &counted }, err);
}

static bool read_pom(struct opened_jar *opened, const char *path, struct error *err)
{
	struct arena *arena = opened->walk->arena;
	const char *folder = path_parent(&opened->scratch, path);
	AUTO(buf) bytes = { 0 };

	if (!extract(opened, MAX_POM_SIZE, buf_sink(&bytes), err))
		return fail_within(err, "%s", path);
	struct str text = buf_str(&bytes);

	if (ends_with(path, ".xml")) {
		map_put(&opened->scratch, &opened->licenses, folder, pom_license(arena, text));
		return true;
	}
	strings_push(&opened->scratch, &opened->folders, folder);
	vec_push(arena, &opened->jar->libraries,
		 { .group = pom_property(arena, text, "groupId"),
		   .artifact = pom_property(arena, text, "artifactId"),
		   .version = pom_property(arena, text, "version") });
	return true;
}

static bool read_jar(struct walk *walk, const char *path, struct extent bytes, int depth,
		     struct error *err);

static bool read_nested(struct opened_jar *opened, const char *member, struct error *err)
{
	struct walk *walk = opened->walk;

	if (opened->depth == MAX_DEPTH)
		return fail(err, FAULT_INPUT, "archives are nested past the limit of %d",
			    MAX_DEPTH);
	AUTO_FD fd = memfd_create("jar", MFD_CLOEXEC);
	const uint64_t before = walk->expanded;

	if (fd < 0)
		return fail_errno(err, "cannot create a file in memory");
	if (!extract(opened, MAX_NESTED_SIZE, fd_sink(&fd), err))
		return fail_within(err, "%s", member);
	return read_jar(walk, arena_printf(walk->arena, "%s!/%s", opened->jar->path, member),
			(struct extent){ .fd = fd, .size = walk->expanded - before },
			opened->depth + 1, err);
}

static bool is_pom(const char *path)
{
	return strstr(path, "META-INF/maven/") &&
	       (ends_with(path, "/pom.properties") || ends_with(path, "/pom.xml"));
}

/* Spring Boot puts a shell script before the archive, to make it a command. */
static struct extent skip_launcher(struct arena *arena, struct extent bytes)
{
	if (archive_is_zip(bytes))
		return bytes;
	size_t size = MIN(bytes.size, MAX_LAUNCHER_SIZE);
	char *start = arena_alloc(arena, size + 1);
	ssize_t count = pread(bytes.fd, start, size, (off_t)bytes.offset);
	const char *zip = count > 0 ? memmem(start, count, "PK\3\4", 4) : NULL;

	if (zip) {
		bytes.offset += zip - start;
		bytes.size -= zip - start;
	}
	return bytes;
}

static bool read_members(struct opened_jar *opened, struct extent bytes, struct error *err)
{
	const struct archive_member *member;

	bytes = skip_launcher(&opened->scratch, bytes);
	if (!archive_is_zip(bytes))
		return !bytes.size || fail(err, FAULT_INPUT, "it is not a zip archive");
	if (!archive_open(&opened->reader, bytes, err))
		return false;
	while (archive_next(&opened->reader, &member, err)) {
		if (!member)
			return true;
		if (++opened->walk->members > MAX_MEMBERS)
			return fail(err, FAULT_INPUT, "it is past the limit of %d entries",
				    MAX_MEMBERS);
		if (S_ISDIR(member->mode))
			continue;
		opened->jar->has_classes |= ends_with(member->path, ".class");
		if (is_pom(member->path) && !read_pom(opened, member->path, err))
			return false;
		if (is_jar_name(member->path) && !read_nested(opened, member->path, err))
			return false;
	}
	return false;
}

static bool read_jar(struct walk *walk, const char *path, struct extent bytes, int depth,
		     struct error *err)
{
	struct jar *jar = arena_new(walk->arena, struct jar);
	AUTO(opened_jar) opened = { .walk = walk, .jar = jar, .depth = depth };

	jar->path = path;
	vec_push(walk->arena, walk->jars, jar);
	if (!read_members(&opened, bytes, err)) {
		if (err->fault != FAULT_INPUT)
			return false;
		jar->problem = arena_strdup(walk->arena, err->message);
		error_release(err);
	}
	for (size_t i = 0; i < opened.folders.len; i++)
		jar->libraries.items[i].license =
			map_get(&opened.licenses, opened.folders.items[i]);
	return true;
}

bool jars_read(struct arena *arena, const struct store *store, const struct tree_entry *file,
	       struct jars *out, struct error *err)
{
	struct walk walk = { .arena = arena, .jars = out };
	AUTO(extent) bytes = { .fd = -1 };

	if (!file->content.size)
		return true;
	content_note_read(store, file);
	return content_open(store, file, &bytes, err) && read_jar(&walk, file->path, bytes, 0, err);
}
