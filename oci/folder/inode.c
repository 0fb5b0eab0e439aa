#include "oci/folder/inode.h"

#include "base/io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

static const struct timespec constant_times[] = { { TREE_MTIME, 0 }, { TREE_MTIME, 0 } };

void inode_writer_release(struct inode_writer *writer)
{
	content_copier_release(&writer->copier);
}

bool inode_create(int root, const struct tree_entry *entry, struct error *err)
{
	const char *path = entry->path + 1;
	int status;

	if (S_ISDIR(entry->mode))
		status = mkdirat(root, path, 0700);
	else if (S_ISLNK(entry->mode))
		status = symlinkat(entry->link, root, path);
	else if (tree_entry_is_hard_link(entry))
		status = linkat(root, entry->hardlink + 1, root, path, 0);
	else /* with the permissions that most files keep */
		status = mknodat(root, path, (entry->mode & (S_IFMT | 0755)) | 0600, 0);
	return status == 0 || fail_errno(err, "cannot create %s", entry->path);
}

static bool fail_owner(const struct tree_entry *entry, struct error *err)
{
	fail_errno(err, "cannot give %s to %u:%u", entry->path, entry->uid, entry->gid);
	return errno == EINVAL &&
	       fail_hint(err,
			 "your ranges in /etc/subuid and /etc/subgid must be longer than that id");
}

/* Without the capability, the kernel clears that bit for another group's file and says nothing. */
static bool check_setgid(int fd, const struct tree_entry *entry, struct error *err)
{
	struct stat info;

	if (!(entry->mode & S_ISGID) || (fstat(fd, &info) == 0 && info.st_mode & S_ISGID))
		return true;
	fail(err, FAULT_SYSTEM, "cannot set the setgid bit of %s", entry->path);
	return fail_hint(err, "give this container the capability FSETID, as with --cap-add");
}

/* In this order, since chown drops the setuid bit and capabilities. */
bool inode_set_metadata(const struct inode_writer *writer, int fd, const struct tree_entry *entry,
			struct error *err)
{
	bool keep_owner = writer->options->keep_owner;

	if (!keep_owner && fchown(fd, entry->uid, entry->gid) != 0)
		return fail_owner(entry, err);
	vec_each (xattr, &entry->xattrs)
		if ((keep_owner ? starts_with(xattr->name, "user.")
				: xattr_is_portable(xattr->name)) &&
		    fsetxattr(fd, xattr->name, xattr->value.ptr, xattr->value.len, 0) != 0)
			return fail_errno(err, "cannot set %s on %s", xattr->name, entry->path);
	if (fchmod(fd, entry->mode & (keep_owner ? 01777 : 07777)) != 0 ||
	    futimens(fd, constant_times) != 0)
		return fail_errno(err, "cannot set the mode and time of %s", entry->path);
	return keep_owner || check_setgid(fd, entry, err);
}

static bool set_times(const struct inode_writer *writer, const struct tree_entry *entry,
		      struct error *err)
{
	return utimensat(writer->root, entry->path + 1, constant_times, AT_SYMLINK_NOFOLLOW) == 0 ||
	       fail_errno(err, "cannot set the time of %s", entry->path);
}

static bool finish_symlink(const struct inode_writer *writer, const struct tree_entry *entry,
			   struct error *err)
{
	if (!writer->options->keep_owner && fchownat(writer->root, entry->path + 1, entry->uid,
						     entry->gid, AT_SYMLINK_NOFOLLOW) != 0)
		return fail_owner(entry, err);
	return set_times(writer, entry, err);
}

static bool finish_folder_or_pipe(const struct inode_writer *writer, const struct tree_entry *entry,
				  struct error *err)
{
	AUTO_FD fd = openat(writer->root, entry->path + 1, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(err, "cannot open %s", entry->path);
	return inode_set_metadata(writer, fd, entry, err);
}

static bool has_its_metadata(const struct tree_entry *file, const struct stat *info)
{
	return info->st_mode == file->mode && info->st_uid == file->uid &&
	       info->st_gid == file->gid && !file->xattrs.len;
}

static bool write_file(struct inode_writer *writer, const struct tree_entry *file,
		       struct stat *info, struct error *err)
{
	AUTO_FD fd = openat(writer->root, file->path + 1, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(err, "cannot open %s", file->path);
	if (!content_copier_copy(&writer->copier, writer->options->store, file, fd, err))
		return fail_within(err, "%s", file->path);
	if (futimens(fd, constant_times) == 0 && fstat(fd, info) == 0 &&
	    has_its_metadata(file, info))
		return true;
	return inode_set_metadata(writer, fd, file, err) &&
	       (fstat(fd, info) == 0 || fail_errno(err, "cannot examine %s", file->path));
}

bool inode_fill(struct inode_writer *writer, const struct tree_entry *entry, struct stat *info,
		struct error *err)
{
	if (S_ISREG(entry->mode))
		return write_file(writer, entry, info, err);
	return S_ISLNK(entry->mode) ? finish_symlink(writer, entry, err)
				    : finish_folder_or_pipe(writer, entry, err);
}

bool inode_reset_times(const struct inode_writer *writer, const struct tree_entry *entry,
		       struct stat *info, struct error *err)
{
	if (!set_times(writer, entry, err))
		return false;
	return fstatat(writer->root, entry->path + 1, info, AT_SYMLINK_NOFOLLOW) == 0 ||
	       fail_errno(err, "cannot examine %s", entry->path);
}
