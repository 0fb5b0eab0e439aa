#include "base/io/file.h"

#include "base/text/path.h"
#include "base/text/units.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHUNK_SIZE (128 * KIB)
#define REMOVAL_DEPTH 64
#define OPEN_ATTEMPTS 64

void fd_release(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

bool fd_write_all(int fd, const void *bytes, size_t len, struct error *err)
{
	for (size_t done = 0; done < len;) {
		ssize_t count =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, len - done));

		if (count < 0)
			return fail_errno(err, "cannot write");
		done += count;
	}
	return true;
}

static bool write_to_fd(void *fd, const void *bytes, size_t len, struct error *err)
{
	return fd_write_all(*(const int *)fd, bytes, len, err);
}

struct sink fd_sink(const int *fd)
{
	return (struct sink){ write_to_fd, (void *)fd };
}

static bool fail_too_large(uint64_t max_size, struct error *err)
{
	return fail(err, FAULT_INPUT, "larger than the limit of %s", size_format(max_size).text);
}

static bool read_up_to(int fd, char *bytes, size_t room, size_t *len, struct error *err)
{
	ssize_t count = 0;

	*len = 0;
	while (*len < room && (count = TEMP_FAILURE_RETRY(read(fd, bytes + *len, room - *len))) > 0)
		*len += count;
	return count >= 0 || fail_errno(err, "cannot read");
}

/* For what is longer than it said, as a pipe is. @out holds its start. */
static bool read_the_rest(struct arena *arena, int fd, uint64_t max_size, struct str *out,
			  struct error *err)
{
	AUTO(buf) content = { 0 };
	char chunk[CHUNK_SIZE];

	buf_put_str(&content, *out);
	for (size_t len = sizeof(chunk); len == sizeof(chunk);) {
		if (!read_up_to(fd, chunk, sizeof(chunk), &len, err))
			return false;
		if (content.len + len > max_size)
			return fail_too_large(max_size, err);
		buf_append(&content, chunk, len);
	}
	*out = buf_hand_over(arena, &content);
	return true;
}

bool fd_read_all(struct arena *arena, int fd, uint64_t max_size, struct str *out, struct error *err)
{
	struct stat info;
	const uint64_t stated = fstat(fd, &info) == 0 && S_ISREG(info.st_mode) ? info.st_size : 0;

	if (stated > max_size)
		return fail_too_large(max_size, err);
	char *bytes = arena_alloc(arena, stated + 1);
	struct str content = { bytes };

	/* Some files of /proc state no size, and must be taken in one read. */
	if (stated && !read_up_to(fd, bytes, stated + 1, &content.len, err))
		return false;
	if ((!stated || content.len > stated) && !read_the_rest(arena, fd, max_size, &content, err))
		return false;
	*out = content;
	return true;
}

static bool fail_short_read(ssize_t count, struct error *err)
{
	return count < 0
		       ? fail_errno(err, "cannot copy data")
		       : fail(err, FAULT_SYSTEM, "a file ended early; did it change while in use?");
}

bool fd_stream(int fd, uint64_t offset, uint64_t size, struct sink sink, struct error *err)
{
	char chunk[CHUNK_SIZE];

	while (size) {
		size_t wanted = size < sizeof(chunk) ? size : sizeof(chunk);
		ssize_t count = TEMP_FAILURE_RETRY(pread(fd, chunk, wanted, (off_t)offset));

		if (count <= 0)
			return fail_short_read(count, err);
		if (!sink_write(sink, chunk, count, err))
			return false;
		offset += count;
		size -= count;
	}
	return true;
}

bool fd_copy(int from, uint64_t offset, uint64_t size, int to, struct error *err)
{
	off_t position = (off_t)offset;

	while (size) {
		ssize_t count = TEMP_FAILURE_RETRY(sendfile(to, from, &position, size));

		if (count < 0 && errno == EINVAL)
			return fd_stream(from, position, size, fd_sink(&to), err);
		if (count <= 0)
			return fail_short_read(count, err);
		size -= count;
	}
	return true;
}

int file_open_under(int dirfd, const char *path, int flags, mode_t mode, uint64_t resolve)
{
	struct open_how how = {
		.flags = (unsigned)flags | O_CLOEXEC,
		.mode = flags & O_CREAT ? mode : 0,
		.resolve = resolve | RESOLVE_NO_MAGICLINKS,
	};
	int fd = -1;

	/* The kernel answers EAGAIN when a rename anywhere raced with the walk. */
	for (int attempt = 0; attempt < OPEN_ATTEMPTS; attempt++) {
		fd = (int)syscall(SYS_openat2, dirfd, path, &how, sizeof(how));
		if (fd >= 0 || errno != EAGAIN)
			break;
	}
	return fd;
}

bool file_exists(const char *path)
{
	struct stat info;

	return lstat(path, &info) == 0;
}

bool file_is_folder(const char *path)
{
	struct stat info;

	return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool file_read(struct arena *arena, const char *path, uint64_t max_size, struct str *out,
	       struct error *err)
{
	AUTO_FD fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(err, "cannot open %s", path);
	return fd_read_all(arena, fd, max_size, out, err) || fail_within(err, "%s", path);
}

bool file_write_new(const char *path, struct str content, mode_t mode, bool durable,
		    struct error *err)
{
	AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd < 0)
		return fail_errno(err, "cannot create");
	if (fd_write_all(fd, content.ptr, content.len, err) &&
	    (!durable || fsync(fd) == 0 || fail_errno(err, "cannot write")))
		return true;
	unlink(path);
	return false;
}

bool file_create(const char *path, struct str content, mode_t mode, struct error *err)
{
	return file_write_new(path, content, mode, false, err) || fail_within(err, "%s", path);
}

char *file_temporary_name(struct arena *arena, const char *path)
{
	unsigned long long noise = getpid();

	(void)!getrandom(&noise, sizeof(noise), 0);
	return path_join(arena, path_parent(arena, path),
			 arena_printf(arena, ".%.200s.%016llx.tmp", path_name(path), noise));
}

bool folder_create(const char *path, struct error *err)
{
	AUTO(arena) scratch = { 0 };

	if (file_is_folder(path))
		return true;
	const char *parent = path_parent(&scratch, path);

	if (!streq(parent, path) && !folder_create(parent, err))
		return false;
	if (mkdir(path, 0777) != 0 && !(errno == EEXIST && file_is_folder(path)))
		return fail_errno(err, "cannot create the folder %s", path);
	return true;
}

bool folder_list(struct arena *arena, int dirfd, struct strings *out, struct error *err)
{
	int fd = openat(dirfd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (!folder) {
		fd_release(&fd);
		return fail_errno(err, "cannot list a folder");
	}
	*out = (struct strings){ 0 };
	for (struct dirent *item; errno = 0, (item = readdir(folder));)
		if (!streq(item->d_name, ".") && !streq(item->d_name, ".."))
			strings_push(arena, out, arena_strdup(arena, item->d_name));
	bool listed = !errno || fail_errno(err, "cannot list a folder");

	closedir(folder);
	strings_sort_unique(out);
	return listed;
}

/* A command can nest folders past any stack, so deep ones are moved up and removed from there. */
struct removal {
	struct arena *arena;
	int top;
	struct strings moved;
};

static bool remove_entry(struct removal *removal, int dirfd, const char *path, unsigned depth);

static void remove_children(struct removal *removal, int folder, unsigned depth)
{
	AUTO(arena) scratch = { 0 };
	AUTO(error) ignored = { 0 };
	struct strings names;

	if (folder_list(&scratch, folder, &names, &ignored))
		vec_each (name, &names)
			remove_entry(removal, folder, *name, depth + 1);
}

static bool remove_entry(struct removal *removal, int dirfd, const char *path, unsigned depth)
{
	if (unlinkat(dirfd, path, 0) == 0 || errno == ENOENT)
		return true;
	AUTO_FD folder = openat(dirfd, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (folder < 0)
		return false;
	fchmod(folder, 0700);
	if (depth == REMOVAL_DEPTH) {
		const char *name = file_temporary_name(removal->arena, "deep");

		strings_push(removal->arena, &removal->moved, name);
		return renameat(dirfd, path, removal->top, name) == 0;
	}
	if (!depth)
		removal->top = folder;
	remove_children(removal, folder, depth);
	while (!depth && removal->moved.len)
		remove_entry(removal, folder, removal->moved.items[--removal->moved.len], 1);
	return unlinkat(dirfd, path, AT_REMOVEDIR) == 0;
}

bool file_remove_all(int dirfd, const char *path)
{
	AUTO(arena) scratch = { 0 };

	return remove_entry(&(struct removal){ &scratch }, dirfd, path, 0);
}
