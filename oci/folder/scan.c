#include "oci/folder/folder.h"

#include "base/io/file.h"
#include "base/pool.h"
#include "base/text/path.h"
#include "oci/tree/content.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

/* New files are stored in blobs of about this size, so that every core has work. */
#define PACK_SIZE (64 * MIB)

struct found {
	struct tree_entry entry;
	const struct tree_entry *known; /* of the same type, at the same path */
	const struct found *first_name; /* if it is a hard link to an earlier file */
	struct stamp *stamp;		/* if it seems unchanged since it was materialized */
	bool has_content;
};

struct found_files {
	VEC_OF(struct found *);
};

struct scan {
	struct arena *arena;
	struct arena *lasting; /* the new tree's, for each `found` and its path */
	const struct folder_scanning *options;
	const char *root;
	int root_fd;
	struct found_files all, to_hash;
	VEC(struct found_files) packs;
	struct map inodes;
	bool is_shallow; /* for now, it does not look into folders */
};

static bool read_xattrs(struct scan *scan, struct tree_entry *entry, struct error *err)
{
	AUTO(buf) path = { 0 };
	char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];

	buf_puts(&path, scan->root);
	buf_puts(&path, entry->path);
	AUTO_FD near = -1;

	/* A path that an image can hold may be too long beneath the root. */
	if (path.len >= PATH_MAX) {
		near = openat(scan->root_fd, path_parent(scan->arena, entry->path) + 1,
			      O_PATH | O_CLOEXEC);
		buf_truncate(&path, 0);
		buf_printf(&path, "/proc/self/fd/%d/%s", near, path_name(entry->path));
	}
	ssize_t len = llistxattr(path.data, names, sizeof(names));

	if (len < 0)
		return errno == ENOTSUP ||
		       fail_errno(err, "cannot read the xattrs of %s", entry->path);
	for (struct str rest = { names, len }, name; str_next(&rest, '\0', &name);) {
		if (!xattr_is_portable(name.ptr))
			continue;
		ssize_t size = lgetxattr(path.data, name.ptr, value, sizeof(value));

		if (size < 0)
			return fail_errno(err, "cannot read %s of %s", name.ptr, entry->path);
		vec_push(scan->arena, &entry->xattrs,
			 { str_dup(scan->arena, name),
			   { arena_copy(scan->arena, value, size), size } });
	}
	xattrs_sort(&entry->xattrs);
	return true;
}

static bool note_file(struct scan *scan, struct found *found, const struct stat *info,
		      struct error *err)
{
	const char *path = found->entry.path;

	found->stamp = stamps_match(scan->options->stamps, path, info);
	if (found->stamp) {
		found->known = found->stamp->entry;
		found->has_content = stamp_vouches(found->stamp, info);
		if (found->has_content)
			found->entry = *found->known;
		found->entry.path = path;
	}
	found->entry.content.size = info->st_size;
	found->entry.hardlink = info->st_nlink > 1 ? found->entry.path : NULL;
	if (info->st_nlink > 1) {
		const char *inode = arena_printf(scan->arena, "%ju:%ju", (uintmax_t)info->st_dev,
						 (uintmax_t)info->st_ino);

		found->first_name = map_get(&scan->inodes, inode);
		if (found->first_name)
			return true;
		map_put(scan->arena, &scan->inodes, inode, found);
	}
	if (found->has_content)
		return true;
	/* A file that cannot be a known one is hashed as it is stored, not twice. */
	if (!scan->options->store ||
	    (found->known && found->known->content.size == found->entry.content.size))
		vec_push(scan->arena, &scan->to_hash, found);
	return read_xattrs(scan, &found->entry, err);
}

static bool note_link(struct scan *scan, struct found *found, int parent, const char *name,
		      struct error *err)
{
	char target[PATH_MAX];
	ssize_t len = readlinkat(parent, name, target, sizeof(target));

	if (len < 0)
		return fail_errno(err, "cannot read the link %s", found->entry.path);
	found->entry.link = arena_copy(scan->arena, target, len);
	if (found->known && streq(found->known->link, found->entry.link))
		found->entry.origin = found->known->origin;
	return true;
}

static bool scan_folder(struct scan *scan, int parent, const char *name, const char *path,
			struct error *err);

static bool scan_entry(struct scan *scan, int parent, const char *name, const char *path,
		       struct error *err)
{
	const struct tree_entry *known =
		scan->options->known ? tree_find(scan->options->known, path) : NULL;
	struct stat info;

	if (fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) != 0)
		return fail_errno(err, "cannot examine %s", path);
	if (S_ISSOCK(info.st_mode) ||
	    ((S_ISCHR(info.st_mode) || S_ISBLK(info.st_mode)) && !scan->options->keep_devices))
		return true;
	struct found *found = arena_new(scan->lasting, struct found);

	found->entry =
		(struct tree_entry){ arena_strdup(scan->lasting, path), scan->options->origin,
				     info.st_mode, info.st_uid, info.st_gid };
	found->known = known && (known->mode & S_IFMT) == (info.st_mode & S_IFMT) ? known : NULL;
	vec_push(scan->arena, &scan->all, found);
	if (S_ISREG(info.st_mode))
		return note_file(scan, found, &info, err);
	if (S_ISLNK(info.st_mode))
		return note_link(scan, found, parent, name, err);
	if (found->known)
		found->entry.origin = found->known->origin;
	if (!read_xattrs(scan, &found->entry, err))
		return false;
	return !S_ISDIR(info.st_mode) || scan->is_shallow ||
	       scan_folder(scan, parent, name, path, err);
}

static bool scan_folder(struct scan *scan, int parent, const char *name, const char *path,
			struct error *err)
{
	AUTO_FD folder =
		openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (*path ? O_NOFOLLOW : 0));
	AUTO(arena) scratch = { 0 };
	struct strings names;

	if (folder < 0)
		return fail_errno(err, "cannot open %s", *path ? path : name);
	if (!folder_list(&scratch, folder, &names, err))
		return fail_within(err, "%s", path);
	vec_each (child, &names) {
		const char *child_path = arena_printf(&scratch, "%s/%s", path, *child);

		if (!strings_contain(&scan->options->skipped, child_path) &&
		    !(path_check(child_path, err) &&
		      scan_entry(scan, folder, *child, child_path, err)))
			return false;
	}
	return true;
}

static bool stream_file(const struct scan *scan, const struct tree_entry *entry, struct sink sink,
			struct error *err)
{
	AUTO_FD fd = openat(scan->root_fd, entry->path + 1,
			    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return fail_errno(err, "cannot open %s", entry->path);
	return fd_stream(fd, 0, entry->content.size, sink, err) ||
	       fail_within(err, "%s", entry->path);
}

static bool hash_file(void *context, size_t index, struct error *err)
{
	const struct scan *scan = context;
	struct found *found = scan->to_hash.items[index];
	struct tree_entry *entry = &found->entry;
	AUTO(hasher) hasher = { 0 };

	if (!stream_file(scan, entry, hasher_sink(&hasher), err))
		return false;
	entry->content.digest = hasher_finish(&hasher);
	if (found->known && digest_eq(&found->known->content.digest, &entry->content.digest)) {
		entry->origin = found->known->origin;
		entry->source = found->known->source;
		entry->offset = found->known->offset;
		found->has_content = true;
	}
	if (found->stamp)
		found->stamp->content_confirmed = found->has_content;
	return true;
}

static bool store_pack(void *context, size_t index, struct error *err)
{
	const struct scan *scan = context;
	AUTO(pack) pack = { .writer.store = scan->options->store };

	vec_each (found, &scan->packs.items[index]) {
		if (!stream_file(scan, &(*found)->entry, pack_sink(&pack), err))
			return false;
		pack_end_file(&pack, &(*found)->entry);
	}
	return pack_commit(&pack, err);
}

static bool store_new_files(struct scan *scan, struct error *err)
{
	uint64_t size = PACK_SIZE;

	vec_each (item, &scan->all) {
		struct found *found = *item;

		if (!S_ISREG(found->entry.mode) || found->has_content || found->first_name)
			continue;
		if (size >= PACK_SIZE) {
			vec_push(scan->arena, &scan->packs, { 0 });
			size = 0;
		}
		vec_push(scan->arena, &scan->packs.items[scan->packs.len - 1], found);
		size += found->entry.content.size;
	}
	return pool_run(scan->options->jobs, scan->packs.len, store_pack, scan, err);
}

static bool scan_paths(struct scan *scan, const struct strings *paths, struct error *err)
{
	vec_each (path, paths) {
		if (faccessat(scan->root_fd, *path + 1, F_OK, AT_SYMLINK_NOFOLLOW) != 0 &&
		    errno == ENOENT)
			continue;
		if (!path_check(*path, err) ||
		    !scan_entry(scan, scan->root_fd, *path + 1, *path, err))
			return false;
	}
	return true;
}

static bool find_entries(struct scan *scan, struct error *err)
{
	const struct folder_parts *touched = scan->options->touched;

	if (!touched)
		return scan_folder(scan, AT_FDCWD, scan->root, "", err);
	if (!scan_paths(scan, &touched->subtrees, err))
		return false;
	scan->is_shallow = true;
	return scan_paths(scan, &touched->folders, err);
}

static struct tree *untouched_part(struct arena *arena, const struct folder_scanning *options)
{
	if (!options->touched)
		return tree_new(arena);
	struct tree *tree = tree_clone(arena, options->known);

	vec_each (path, &options->touched->subtrees)
		tree_remove(tree, *path);
	return tree;
}

static bool add_found(struct tree *tree, const struct found *found, struct error *err)
{
	struct tree_entry entry = (found->first_name ?: found)->entry;

	if (!found->first_name && !entry.link && !entry.xattrs.len) /* it borrows nothing */
		return tree_adopt(tree, &found->entry, err);
	entry.path = found->entry.path;
	return tree_add(tree, &entry, err);
}

bool folder_scan(struct arena *arena, const char *path, const struct folder_scanning *options,
		 struct tree **out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO_FD root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct scan scan = { .arena = &scratch,
			     .lasting = arena,
			     .options = options,
			     .root = path,
			     .root_fd = root };

	if (!find_entries(&scan, err) ||
	    !pool_run(options->jobs, scan.to_hash.len, hash_file, &scan, err) ||
	    (options->store && !store_new_files(&scan, err)))
		return false;
	*out = untouched_part(arena, options);
	vec_each (found, &scan.all)
		if (!add_found(*out, *found, err))
			return false;
	return true;
}
