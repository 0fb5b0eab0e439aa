#include "builder/inputs/apt/install/deb.h"

#include "base/io/file.h"
#include "oci/tree/content.h"
#include "sbom/metadata/deb822.h"

#include <inttypes.h>
#include <unistd.h>

#define AR_MAGIC "!<arch>\n"
#define MAX_CONTROL_SIZE (256 * MIB)
#define MOST_MEMBERS 16

struct ar_header {
	char name[16], mtime[12], uid[6], gid[6], mode[8], size[10], end[2];
};

/* Finds the member whose name starts with @prefix (deb(5)). */
static bool find_member(int fd, const struct blob *file, const char *prefix,
			struct unpack_source *out, struct error *err)
{
	char magic[sizeof(AR_MAGIC)] = "";
	uint64_t at = strlen(AR_MAGIC), size;
	struct ar_header header;

	if (pread(fd, magic, at, 0) < 0 || !streq(magic, AR_MAGIC))
		return fail(err, FAULT_INPUT, "it is not a .deb file");
	for (int count = 0; count < MOST_MEMBERS &&
			    pread(fd, &header, sizeof(header), (off_t)at) == sizeof(header);
	     count++) {
		struct str name = { header.name, sizeof(header.name) };

		at += sizeof(header);
		if (!str_to_uint(str_trim((struct str){ header.size, sizeof(header.size) }), 10,
				 &size) ||
		    at + size > file->size)
			break;
		if (str_eat_prefix(&name, prefix)) {
			*out = (struct unpack_source){ file->digest, at, size };
			return true;
		}
		at += size + size % 2;
	}
	return fail(err, FAULT_INPUT, "it has no whole %s", prefix);
}

static bool check_identity(struct deb *deb, struct error *err)
{
	const struct deb_package *locked = deb->package;
	struct deb_package own = { 0 };

	if (!deb_package_parse(&deb->arena, deb->stanza, &own, err))
		return false;
	if (streq(own.name, locked->name) && streq(own.version, locked->version) &&
	    streq(own.architecture, locked->architecture) && streq(own.source, locked->source) &&
	    streq(own.source_version, locked->source_version))
		return true;
	fail(err, FAULT_REJECTED, "the file calls itself %s %s for %s, from the source %s %s",
	     own.name, own.version, own.architecture, own.source, own.source_version);
	return fail_hint(
		err, "the lock was edited: restore it, or run `imgbuild lock RECIPE --update %s`",
		locked->name);
}

static bool read_members(struct deb *deb, const struct store *store, struct error *err)
{
	const struct blob *file = &deb->package->file;
	struct unpack_source control, data;
	struct str text;
	AUTO_FD fd = -1;

	if (!store_open_blob(store, &file->digest, &fd, err) ||
	    !find_member(fd, file, "control.tar", &control, err) ||
	    !find_member(fd, file, "data.tar", &data, err))
		return false;
	control.max_size = MAX_CONTROL_SIZE;
	if (!unpack(&deb->arena, store, &control, &deb->control, err) ||
	    !deb_read_control_file(&deb->arena, deb, store, "control", &text, err))
		return false;
	deb822_next_stanza(&text, &deb->stanza);
	return check_identity(deb, err) && unpack(&deb->arena, store, &data, &deb->data, err);
}

bool deb_open(struct deb *deb, const struct store *store, struct error *err)
{
	deb->origin = origin_of_package(DEB_ECOSYSTEM, deb->package->name);
	return read_members(deb, store, err) ||
	       fail_within(err, "package \"%s\" %s", deb->package->name, deb->package->version);
}

const struct tree_entry *deb_control_file(const struct deb *deb, const char *name)
{
	vec_each (entry, &deb->control.entries)
		if (streq((*entry)->path + 1, name))
			return *entry;
	return NULL;
}

bool deb_read_control_file(struct arena *arena, const struct deb *deb, const struct store *store,
			   const char *name, struct str *out, struct error *err)
{
	const struct tree_entry *file = deb_control_file(deb, name);

	*out = str_from("");
	return !file || content_read(arena, store, file, out, err);
}

static bool write_header(int fd, const char *name, uint64_t size, struct error *err)
{
	AUTO(buf) header = { 0 };

	buf_printf(&header, "%-16s%-12d%-6d%-6d%-8s%-10" PRIu64 "`\n", name, 0, 0, 0, "100644",
		   size);
	return fd_write_all(fd, header.data, header.len, err);
}

static bool write_tar(int fd, const struct store *store, const char *name, const struct blob *tar,
		      struct error *err)
{
	const struct tree_entry whole = { .content = *tar, .source = tar->digest };

	return write_header(fd, name, tar->size, err) && content_copy(store, &whole, fd, err) &&
	       fd_write_all(fd, "\n", tar->size % 2, err);
}

bool deb_write_plain(const struct deb *deb, const struct store *store, int fd, struct error *err)
{
	return fd_write_all(fd, AR_MAGIC, strlen(AR_MAGIC), err) &&
	       write_header(fd, "debian-binary", 4, err) && fd_write_all(fd, "2.0\n", 4, err) &&
	       write_tar(fd, store, "control.tar", &deb->control.tar, err) &&
	       write_tar(fd, store, "data.tar", &deb->data.tar, err);
}
