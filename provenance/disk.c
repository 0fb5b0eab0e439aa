#include "provenance/disk.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static cJSON *predicate_of(const struct disk_claim *claim)
{
	return JSON_OBJECT({ "format", json_string(claim->format) },
			   { "digest", json_digest(&claim->disk.digest) },
			   { "size", json_int(claim->disk.size) },
			   { "platform", json_string(claim->platform) },
			   { "manifest", json_digest(&claim->manifest) },
			   { "maker", json_string(claim->maker) });
}

bool disk_attest(const struct image *image, const struct store *store,
		 const struct disk_claim *claim, const struct key *key, struct error *err)
{
	const char *name =
		pairs_get(&image->manifests.items->annotations, ANNOTATION_TITLE) ?: "image";
	AUTO(arena) scratch = { 0 };
	struct subject both[] = {
		{ name, image->root.blob.digest },
		{ arena_printf(&scratch, "%s.%s", name, claim->format), claim->disk.digest },
	};
	AUTO_JSON predicate = predicate_of(claim);
	AUTO_JSON statement = statement_document(&(struct subjects){ both, ARRAY_LEN(both) },
						 PREDICATE_DISK, predicate);

	return evidence_attach(image->repository, store, &image->root, statement, key, err);
}

static bool measure(const char *path, struct digest *out, struct error *err)
{
	AUTO_FD fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	AUTO(hasher) hasher = { 0 };
	struct stat info;

	if (fd < 0 && errno == ENOENT) {
		fail(err, FAULT_INPUT, "%s does not exist", path);
		return fail_hint(err, "check the path");
	}
	if (fd < 0 || fstat(fd, &info) != 0)
		return fail_errno(err, "cannot open %s", path);
	if (!S_ISREG(info.st_mode) && !S_ISBLK(info.st_mode)) {
		fail(err, FAULT_INPUT, "%s is not a disk", path);
		return fail_hint(err, "name a file or a block device; a folder goes with --rootfs");
	}
	off_t size = lseek(fd, 0, SEEK_END); /* a device's st_size is zero */

	if (size < 0)
		return fail_errno(err, "cannot measure %s", path);
	if (!fd_stream(fd, 0, size, hasher_sink(&hasher), err))
		return fail_within(err, "%s", path);
	*out = hasher_finish(&hasher);
	return true;
}

/* The verdict on the image covers only the manifests that it lists. */
static bool describe(struct arena *arena, const struct image *image, const cJSON *predicate,
		     const char *path, const char **detail, struct error *err)
{
	const char *format = json_text(predicate, "format") ?: "root",
		   *platform = json_text(predicate, "platform") ?: "an unnamed platform",
		   *claimed = json_text(predicate, "manifest");

	*detail = arena_printf(arena, "%s is the image's %s disk for %s", path, format, platform);
	vec_each (manifest, &image->manifests)
		if (streq(claimed, digest_name(&manifest->descriptor.blob.digest).text))
			return true;
	return fail(err, FAULT_REJECTED, "%s, which is not among the platforms being verified",
		    *detail);
}

bool disk_identify(struct arena *arena, const struct image *image, const struct records *trusted,
		   const char *path, const char **detail, struct error *err)
{
	struct digest digest;

	if (!measure(path, &digest, err))
		return false;
	const struct digest_text name = digest_name(&digest);

	vec_each (record, trusted) {
		AUTO_JSON predicate = record_predicate(record);

		if (streq(record->predicate_type, PREDICATE_DISK) &&
		    streq(json_text(predicate, "digest"), name.text))
			return describe(arena, image, predicate, path, detail, err);
	}
	return fail(err, FAULT_REJECTED, "%s is %s, which is not a signed disk of this image", path,
		    name.text);
}
