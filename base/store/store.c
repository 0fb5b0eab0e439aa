#include "base/store/store.h"

#include "base/io/file.h"
#include "base/text/path.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_RECORD_SIZE GIB
/* Thousands of outputs may each hold the same layers, and twice. */
#define MAX_CHEAP_COPY (256 * KIB)

static uint32_t boot_number;

/* Where the kernel names no boot, no process trusts another's seals. */
static void find_boot_number(void)
{
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct str id;

	if (!file_read(&scratch, "/proc/sys/kernel/random/boot_id", KIB, &id, &ignored))
		id = str_from(arena_printf(&scratch, "%d %jd", getpid(), (intmax_t)time(NULL)));
	memcpy(&boot_number, digest_of(id).bytes, sizeof(boot_number));
}

/*
 * A checked blob's mtime is a date in the 1980s derived from its size, so one stat shows
 * whether either has changed since. Its atime records the last use.
 *
 * Blobs are not flushed, and a power cut may keep a file's times but not its bytes. So the date
 * also depends on the boot, and each blob is checked again on its first use in another.
 */
static time_t seal_for(uint64_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_boot_number);
	return 315619200 + (time_t)((size + boot_number) % 268435399);
}

static void seal(int fd, uint64_t size)
{
	futimens(fd,
		 (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, { .tv_sec = seal_for(size) } });
}

static bool is_sealed(const struct stat *info)
{
	return S_ISREG(info->st_mode) && info->st_mode & S_IRUSR &&
	       info->st_mtime == seal_for(info->st_size);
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

static bool fail_to_write(const struct store *store, struct error *err)
{
	bool is_full = errno == ENOSPC || errno == EDQUOT;

	fail_errno(err, "cannot write to %s", store->path);
	return is_full ? fail_hint(err, "make room with `imgbuild cache gc`, or choose another "
					"folder with --cache")
		       : false;
}

static bool claim_work_folder(struct store *store, struct error *err)
{
	if (!temporary_create(&store->work, path_join(&store->arena, store->path, "work/run"), err))
		return false;
	store->work_path = store->work.path;
	/* It will hold images' setuid programs, and resolvers' settings. */
	fchmod(store->work.fd, 0700);
	return file_create(path_join(&store->arena, store->work_path, STORE_STARTED), str_from(""),
			   0600, err);
}

static bool open_folders(struct store *store, struct error *err)
{
	return open_folder(path_join(&store->arena, store->path, "blobs"), &store->blobs, err) &&
	       open_folder(path_join(&store->arena, store->path, "records"), &store->records,
			   err) &&
	       claim_work_folder(store, err);
}

/* Backup programs skip a folder with this tag, so it goes only into one that we make. */
static bool create_root(struct arena *arena, const char *path, struct error *err)
{
	AUTO(error) ignored = { 0 };

	if (file_is_folder(path))
		return true;
	if (!folder_create(path, err))
		return false;
	(void)!file_create(path_join(arena, path, "CACHEDIR.TAG"),
			   str_from("Signature: 8a477f597d28d172789f06886806bc55\n"), 0666,
			   &ignored);
	return true;
}

bool store_open(struct store *store, const char *path, struct error *err)
{
	struct arena *arena = &store->arena;
	char *absolute = NULL;

	*store = (struct store){ .blobs = -1, .records = -1 };
	store->added_size = arena_alloc(arena, sizeof(*store->added_size));
	store->lacks_reflinks = arena_alloc(arena, sizeof(*store->lacks_reflinks));
	store->deferred = deferred_blobs_new(arena);
	if (create_root(arena, path, err) &&
	    ((absolute = realpath(path, NULL)) || fail_errno(err, "cannot open %s", path))) {
		store->path = arena_strdup(arena, absolute);
		free(absolute);
		if (open_folders(store, err))
			return true;
	}
	return fail_hint(err, "choose a writable cache folder with --cache or IMGBUILD_CACHE");
}

bool store_is_at(int folder)
{
	const struct strings names = STRINGS("CACHEDIR.TAG", "blobs/", "records/", "work/");

	vec_each (name, &names)
		if (faccessat(folder, *name, F_OK, 0) != 0)
			return false;
	return true;
}

void store_release(struct store *store)
{
	if (!store->path) {
		arena_release(&store->arena);
		return;
	}
	temporary_release(&store->work);
	fd_release(&store->blobs);
	fd_release(&store->records);
	arena_release(&store->arena);
	*store = (struct store){ 0 };
}

bool store_reopen(struct store *store, struct error *err)
{
	temporary_disown(&store->work);
	fd_release(&store->blobs);
	fd_release(&store->records);
	*store->added_size = 0;
	return open_folders(store, err);
}

bool store_scratch_folder(struct arena *arena, const struct store *store, const char **path,
			  struct error *err)
{
	*path = mkdtemp(path_join(arena, store->work_path, "XXXXXX"));
	return *path || fail_to_write(store, err);
}

bool store_scratch_file(const struct store *store, int *fd, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	char *path = path_join(&scratch, store->work_path, "XXXXXX");

	*fd = mkostemp(path, O_CLOEXEC);
	return (*fd >= 0 && unlink(path) == 0) ||
	       fail_errno(err, "cannot write to %s", store->path);
}

/*
 * Held shared while a use is noted, and exclusively while a file is judged unused and removed.
 * Each holder opens the folder anew, since threads would share the lock of one descriptor.
 */
struct use_lock {
	int fd;
};

static struct use_lock use_lock_take(int folder, int operation)
{
	int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	TEMP_FAILURE_RETRY(flock(fd, operation));
	return (struct use_lock){ fd };
}

static void use_lock_release(struct use_lock *lock)
{
	flock(lock->fd, LOCK_UN); /* a child that another thread is starting may hold a copy */
	fd_release(&lock->fd);
}

static bool note_use(int folder, const char *name, struct stat *info)
{
	AUTO(use_lock) lock = use_lock_take(folder, LOCK_SH);

	mark_used(folder, name);
	return fstatat(folder, name, info, AT_SYMLINK_NOFOLLOW) == 0;
}

bool store_evict(int folder, const char *name, struct timespec time)
{
	AUTO(use_lock) lock = use_lock_take(folder, LOCK_EX);
	struct stat info;

	return fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
	       (COMPARE(info.st_atim.tv_sec, time.tv_sec)
			?: COMPARE(info.st_atim.tv_nsec, time.tv_nsec)) < 0 &&
	       file_remove_all(folder, name);
}

/* Whatever has been put there, this neither blocks nor leaves the store. */
static int open_unseen(int folder, const char *name)
{
	int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
	int fd = openat(folder, name, flags | O_NOATIME);

	return fd < 0 && errno == EPERM ? openat(folder, name, flags) : fd;
}

/* Unless another process has put a good file in its place meanwhile. */
static void drop(int folder, const char *name, const struct stat *damaged)
{
	AUTO(use_lock) lock = use_lock_take(folder, LOCK_EX);
	struct stat info;

	if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
	    info.st_ino == damaged->st_ino && info.st_mtime == damaged->st_mtime)
		file_remove_all(folder, name);
}

static bool hashes_to(int fd, uint64_t size, const struct digest *digest)
{
	AUTO(error) ignored = { 0 };
	struct digest found;

	return digest_of_file(fd, size, &found, &ignored) && digest_eq(&found, digest);
}

enum store_health store_check_blob(const struct store *store, const struct digest *digest)
{
	struct digest_text name = digest_hex(digest);
	struct stat info;

	if (fstatat(store->blobs, name.text, &info, AT_SYMLINK_NOFOLLOW) != 0)
		return STORE_ABSENT;
	AUTO_FD fd = open_unseen(store->blobs, name.text);

	if (fd < 0 && (errno == ENOENT || errno == EMFILE || errno == ENFILE))
		return STORE_ABSENT;
	if (fd >= 0 && S_ISREG(info.st_mode) && hashes_to(fd, info.st_size, digest)) {
		seal(fd, info.st_size);
		return STORE_WHOLE;
	}
	drop(store->blobs, name.text, &info);
	return is_sealed(&info) ? STORE_DAMAGED_UNSEEN : STORE_DAMAGED;
}

bool store_has(const struct store *store, const struct digest *digest)
{
	struct stat info;

	return note_use(store->blobs, digest_hex(digest).text, &info) &&
	       (is_sealed(&info) || store_check_blob(store, digest) == STORE_WHOLE);
}

bool store_open_blob(const struct store *store, const struct digest *digest, int *fd,
		     struct error *err)
{
	if (!store_fetch_deferred(store, digest, err))
		return false;
	*fd = openat(store->blobs, digest_hex(digest).text, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	return *fd >= 0 ||
	       fail_errno(err, "cannot open %s/blobs/%s", store->path, digest_hex(digest).text);
}

bool store_blob_size(const struct store *store, const struct digest *digest, uint64_t *size,
		     struct error *err)
{
	struct digest_text name = digest_hex(digest);
	struct stat info;

	if (store_is_deferred(store, digest, size))
		return true;
	if (fstatat(store->blobs, name.text, &info, AT_SYMLINK_NOFOLLOW) != 0)
		return fail_errno(err, "cannot examine %s/blobs/%s", store->path, name.text);
	*size = info.st_size;
	return true;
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

static bool create_export(const char *path, int *fd, struct error *err)
{
	*fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
	return *fd >= 0 || fail_errno(err, "cannot create %s", path);
}

static bool link_export(const struct store *store, const struct blob *blob, const char *path)
{
	return blob->size > MAX_CHEAP_COPY &&
	       linkat(store->blobs, digest_hex(&blob->digest).text, AT_FDCWD, path, 0) == 0;
}

bool store_export(const struct store *store, const struct blob *blob, const char *path,
		  struct error *err)
{
	AUTO_FD from = -1;
	AUTO_FD to = -1;

	if (!store_open_blob(store, &blob->digest, &from, err))
		return false;
	if (!*store->lacks_reflinks) {
		if (!create_export(path, &to, err))
			return false;
		if (ioctl(to, FICLONE, from) == 0)
			return true;
		*store->lacks_reflinks = errno == EOPNOTSUPP;
		fd_release(&to);
		unlink(path);
	}
	if (link_export(store, blob, path))
		return true;
	if (!create_export(path, &to, err))
		return false;
	if (fd_copy(from, 0, blob->size, to, err))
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
	writer->fd = openat(writer->store->work.fd, writer->name,
			    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
	if (writer->fd >= 0)
		return true;
	*writer->name = '\0';
	return fail_to_write(writer->store, err);
}

static bool write_unhashed(struct store_writer *writer, const void *bytes, size_t len,
			   struct error *err)
{
	if (!ensure_file(writer, err))
		return false;
	if (!fd_write_all(writer->fd, bytes, len, err))
		return fail_to_write(writer->store, err);
	writer->size += len;
	return true;
}

bool store_write(struct store_writer *writer, const void *bytes, size_t len, struct error *err)
{
	hasher_update(&writer->hasher, bytes, len);
	return write_unhashed(writer, bytes, len, err);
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
	AUTO(use_lock) lock = use_lock_take(folder, LOCK_SH);

	if (renameat(store->work.fd, writer->name, folder, digest_hex(name).text) != 0)
		return fail_to_write(store, err);
	*store->added_size += writer->size;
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
		unlinkat(writer->store->work.fd, writer->name, 0);
		close(writer->fd);
	}
	hasher_release(&writer->hasher);
	*writer = (struct store_writer){ .store = writer->store };
}

bool store_put(const struct store *store, struct str bytes, struct blob *out, struct error *err)
{
	AUTO(store_writer) writer = { .store = store };

	*out = (struct blob){ digest_of(bytes), bytes.len };
	if (store_has(store, &out->digest))
		return true;
	if (!write_unhashed(&writer, bytes.ptr, bytes.len, err))
		return false;
	seal(writer.fd, writer.size);
	return publish(&writer, store->blobs, &out->digest, err);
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

	return write_unhashed(&writer, body.ptr, body.len, err) &&
	       write_unhashed(&writer, &checksum, sizeof(checksum), err) &&
	       publish(&writer, store->records, key, err);
}

static enum store_health read_record(struct arena *arena, const struct store *store,
				     const struct digest *key, struct str *body)
{
	struct digest_text name = digest_hex(key);
	AUTO(error) ignored = { 0 };
	struct stat info;

	if (fstatat(store->records, name.text, &info, AT_SYMLINK_NOFOLLOW) != 0)
		return STORE_ABSENT;
	AUTO_FD fd = open_unseen(store->records, name.text);

	if (fd < 0 && errno == ENOENT)
		return STORE_ABSENT;
	if (fd >= 0 && fd_read_all(arena, fd, MAX_RECORD_SIZE, body, &ignored) &&
	    body->len >= sizeof(*key)) {
		body->len -= sizeof(*key);
		struct digest checksum = record_checksum(key, *body);

		if (memcmp(body->ptr + body->len, checksum.bytes, sizeof(checksum)) == 0)
			return STORE_WHOLE;
	}
	drop(store->records, name.text, &info);
	return STORE_DAMAGED;
}

bool store_load_record(struct arena *arena, const struct store *store, const struct digest *key,
		       struct str *body)
{
	mark_used(store->records, digest_hex(key).text);
	return read_record(arena, store, key, body) == STORE_WHOLE;
}

enum store_health store_check_record(const struct store *store, const struct digest *key)
{
	AUTO(arena) scratch = { 0 };
	struct str body;

	return read_record(&scratch, store, key, &body);
}

bool store_save_result(const struct store *store, const struct digest *key,
		       const struct blob *result, struct error *err)
{
	return store_save_record(store, key, str_from(digest_name(&result->digest).text), err);
}

bool store_load_result(const struct store *store, const struct digest *key, struct blob *result)
{
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct str body;

	return store_load_record(&scratch, store, key, &body) &&
	       digest_parse_name(body, &result->digest) && store_has(store, &result->digest) &&
	       store_blob_size(store, &result->digest, &result->size, &ignored);
}
