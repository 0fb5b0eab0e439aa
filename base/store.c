#include "base/store.h"

#include "base/file.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_RECORD_SIZE GIB

/*
 * A checked blob's mtime is a date in the 1980s derived from its size, so one stat shows
 * whether either has changed since. Its atime records the last use.
 */
static time_t seal_for(uint64_t size)
{
	return 315619200 + (time_t)(size % 268435399);
}

static void seal(int fd, uint64_t size)
{
	futimens(fd, (struct timespec[]){ { .tv_nsec = UTIME_NOW }, { .tv_sec = seal_for(size) } });
}

static void mark_used(int folder, const char *name)
{
	utimensat(folder, name,
		  (struct timespec[]){ { .tv_nsec = UTIME_NOW }, { .tv_nsec = UTIME_OMIT } }, 0);
}

static bool open_folder(const char *path, int *fd, struct error *err)
{
	if (!folder_create(path, err))
		return false;
	*fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return *fd >= 0 || fail_errno(err, "cannot open %s", path);
}

/* A work folder that nobody holds locked belongs to a process that was killed. */
static void sweep_abandoned(int parent)
{
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct strings names;

	if (!folder_list(&scratch, parent, &names, &ignored))
		return;
	vec_each (name, &names) {
		AUTO_FD folder = openat(parent, *name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) == 0)
			file_remove_all(parent, *name);
	}
}

static bool claim_work_folder(struct store *store, struct error *err)
{
	char *path = path_join(&store->arena, store->path, "work/XXXXXX");
	AUTO_FD parent = -1;

	if (!open_folder(path_parent(&store->arena, path), &parent, err))
		return false;
	/* Held until ours is locked, so that no other process takes it for abandoned. */
	flock(parent, LOCK_EX);
	sweep_abandoned(parent);
	if (!mkdtemp(path))
		return fail_errno(err, "cannot write to %s", store->path);
	store->work_path = path;
	return open_folder(path, &store->work, err) &&
	       (flock(store->work, LOCK_EX) == 0 || fail_errno(err, "cannot lock %s", path));
}

bool store_open(struct store *store, const char *path, struct error *err)
{
	struct arena *arena = &store->arena;
	char *absolute = NULL;

	*store = (struct store){ .blobs = -1, .records = -1, .work = -1 };
	if (folder_create(path, err) &&
	    ((absolute = realpath(path, NULL)) || fail_errno(err, "cannot open %s", path))) {
		store->path = arena_strdup(arena, absolute);
		free(absolute);
		if (open_folder(path_join(arena, path, "blobs"), &store->blobs, err) &&
		    open_folder(path_join(arena, path, "records"), &store->records, err) &&
		    claim_work_folder(store, err))
			return true;
	}
	return fail_hint(err, "choose a writable cache folder with --cache or IMGBUILD_CACHE");
}

void store_release(struct store *store)
{
	if (!store->path)
		return;
	if (store->work_path)
		file_remove_all(AT_FDCWD, store->work_path);
	fd_release(&store->blobs);
	fd_release(&store->records);
	fd_release(&store->work);
	arena_release(&store->arena);
	*store = (struct store){ 0 };
}

bool store_scratch_folder(struct arena *arena, const struct store *store, const char **path,
			  struct error *err)
{
	*path = mkdtemp(path_join(arena, store->work_path, "XXXXXX"));
	return *path || fail_errno(err, "cannot write to %s", store->path);
}

static bool rehash(const struct store *store, const struct digest *digest, uint64_t size)
{
	AUTO(error) ignored = { 0 };
	AUTO(hasher) hasher = { 0 };
	AUTO_FD fd = -1;

	if (!store_open_blob(store, digest, &fd, &ignored) ||
	    !fd_stream(fd, 0, size, hasher_sink(&hasher), &ignored))
		return false;
	struct digest found = hasher_finish(&hasher);

	if (!digest_eq(&found, digest))
		return false;
	seal(fd, size);
	return true;
}

bool store_has(const struct store *store, const struct digest *digest)
{
	struct digest_text name = digest_hex(digest);
	struct stat info;

	mark_used(store->blobs, name.text);
	if (fstatat(store->blobs, name.text, &info, AT_SYMLINK_NOFOLLOW) != 0)
		return false;
	if (S_ISREG(info.st_mode) &&
	    (info.st_mtime == seal_for(info.st_size) || rehash(store, digest, info.st_size)))
		return true;
	file_remove_all(store->blobs, name.text);
	return false;
}

bool store_open_blob(const struct store *store, const struct digest *digest, int *fd,
		     struct error *err)
{
	*fd = openat(store->blobs, digest_hex(digest).text, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	return *fd >= 0 ||
	       fail_errno(err, "cannot open %s/blobs/%s", store->path, digest_hex(digest).text);
}

bool store_read(struct arena *arena, const struct store *store, const struct digest *digest,
		uint64_t max_size, struct str *out, struct error *err)
{
	AUTO_FD fd = -1;

	return store_open_blob(store, digest, &fd, err) &&
	       fd_read_all(arena, fd, max_size, out, err);
}

bool store_stream(const struct store *store, const struct blob *blob, struct sink sink,
		  struct error *err)
{
	AUTO_FD fd = -1;

	return store_open_blob(store, &blob->digest, &fd, err) &&
	       fd_stream(fd, 0, blob->size, sink, err);
}

bool store_export(const struct store *store, const struct blob *blob, const char *path,
		  struct error *err)
{
	AUTO_FD from = -1;

	if (linkat(store->blobs, digest_hex(&blob->digest).text, AT_FDCWD, path, 0) == 0)
		return true;
	if (!store_open_blob(store, &blob->digest, &from, err))
		return false;
	AUTO_FD to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);

	if (to < 0)
		return fail_errno(err, "cannot create %s", path);
	if (ioctl(to, FICLONE, from) == 0 || fd_copy(from, 0, blob->size, to, err))
		return true;
	unlink(path);
	return fail_within(err, "%s", path);
}

static bool ensure_file(struct store_writer *writer, struct error *err)
{
	static atomic_ulong serial;

	if (*writer->name)
		return true;
	snprintf(writer->name, sizeof(writer->name), "%lu", serial++);
	writer->fd = openat(writer->store->work, writer->name,
			    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
	if (writer->fd >= 0)
		return true;
	*writer->name = '\0';
	return fail_errno(err, "cannot write to %s", writer->store->path);
}

bool store_write(struct store_writer *writer, const void *bytes, size_t len, struct error *err)
{
	if (!ensure_file(writer, err))
		return false;
	if (!fd_write_all(writer->fd, bytes, len, err))
		return fail_within(err, "%s", writer->store->path);
	hasher_update(&writer->hasher, bytes, len);
	writer->size += len;
	return true;
}

static bool write_to_store(void *writer, const void *bytes, size_t len, struct error *err)
{
	return store_write(writer, bytes, len, err);
}

struct sink store_sink(struct store_writer *writer)
{
	return (struct sink){ write_to_store, writer };
}

static bool publish(struct store_writer *writer, int folder, const struct digest *name,
		    struct error *err)
{
	const struct store *store = writer->store;

	if (renameat(store->work, writer->name, folder, digest_hex(name).text) != 0)
		return fail_errno(err, "cannot write to %s", store->path);
	store_writer_release(writer);
	return true;
}

bool store_commit(struct store_writer *writer, const struct digest *expected, struct blob *out,
		  struct error *err)
{
	if (!ensure_file(writer, err))
		return false;
	*out = (struct blob){ hasher_finish(&writer->hasher), writer->size };
	if (expected && !digest_expect(expected, &out->digest, err))
		return false;
	/* Replacing a file makes ext4 flush the new one, so keep a twin that is already here. */
	if (store_has(writer->store, &out->digest)) {
		store_writer_release(writer);
		return true;
	}
	seal(writer->fd, writer->size);
	return publish(writer, writer->store->blobs, &out->digest, err);
}

void store_writer_release(struct store_writer *writer)
{
	if (*writer->name) {
		unlinkat(writer->store->work, writer->name, 0);
		close(writer->fd);
	}
	hasher_release(&writer->hasher);
	*writer = (struct store_writer){ .store = writer->store };
}

bool store_put(const struct store *store, struct str bytes, struct blob *out, struct error *err)
{
	AUTO(store_writer) writer = { .store = store };

	*out = (struct blob){ digest_of(bytes), bytes.len };
	return store_has(store, &out->digest) || (store_write(&writer, bytes.ptr, bytes.len, err) &&
						  store_commit(&writer, NULL, out, err));
}

/* A record ends in this hash, which shows damage and a file under the wrong name alike. */
static struct digest record_checksum(const struct digest *key, struct str body)
{
	AUTO(hasher) hasher = { 0 };

	hasher_add_digest(&hasher, key);
	hasher_update(&hasher, body.ptr, body.len);
	return hasher_finish(&hasher);
}

bool store_save_record(const struct store *store, const struct digest *key, struct str body,
		       struct error *err)
{
	AUTO(store_writer) writer = { .store = store };
	struct digest checksum = record_checksum(key, body);

	return store_write(&writer, body.ptr, body.len, err) &&
	       store_write(&writer, &checksum, sizeof(checksum), err) &&
	       publish(&writer, store->records, key, err);
}

bool store_load_record(struct arena *arena, const struct store *store, const struct digest *key,
		       struct str *body)
{
	struct digest_text name = digest_hex(key);
	AUTO_FD fd = openat(store->records, name.text, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	AUTO(error) ignored = { 0 };

	if (fd < 0)
		return false;
	if (fd_read_all(arena, fd, MAX_RECORD_SIZE, body, &ignored) && body->len >= sizeof(*key)) {
		body->len -= sizeof(*key);
		struct digest checksum = record_checksum(key, *body);

		if (memcmp(body->ptr + body->len, checksum.bytes, sizeof(checksum)) == 0) {
			mark_used(store->records, name.text);
			return true;
		}
	}
	file_remove_all(store->records, name.text);
	return false;
}

bool store_save_result(const struct store *store, const struct digest *key,
		       const struct blob *result, struct error *err)
{
	return store_save_record(store, key, (struct str){ (const char *)result, sizeof(*result) },
				 err);
}

bool store_load_result(const struct store *store, const struct digest *key, struct blob *result)
{
	AUTO(arena) scratch = { 0 };
	struct str body;

	if (!store_load_record(&scratch, store, key, &body) || body.len != sizeof(*result))
		return false;
	memcpy(result, body.ptr, sizeof(*result));
	return store_has(store, &result->digest);
}
