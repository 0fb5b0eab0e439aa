#include "runtime/run/root_cache.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "oci/folder/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define ROOT "rootfs"

/* A folder's time changes when anything is added to it, so extra files show too. */
static bool is_unchanged(int root, const struct tree_entry *entry)
{
	struct stat info;

	return fstatat(root, entry->path + 1, &info, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0 &&
	       info.st_mtime == TREE_MTIME && info.st_uid == entry->uid &&
	       info.st_gid == entry->gid &&
	       (S_ISLNK(entry->mode) ? S_ISLNK(info.st_mode) : info.st_mode == entry->mode) &&
	       (!S_ISREG(entry->mode) || (uint64_t)info.st_size == entry->content.size);
}

static bool is_intact(const char *path, const struct tree *tree)
{
	AUTO_FD root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO(arena) scratch = { 0 };

	if (root < 0 || !is_unchanged(root, tree_find(tree, "/")))
		return false;
	const struct entries entries = tree_list(&scratch, tree);

	vec_each (entry, &entries)
		if (!is_unchanged(root, *entry))
			return false;
	return true;
}

/* Only the owner may enter: a root holds setuid programs. */
static bool lock_folder(struct arena *arena, const char *path, int *lock, struct error *err)
{
	struct stat info = { 0 };

	if (!folder_create(path_parent(arena, path), err))
		return false;
	while (!info.st_nlink) { /* it may be trimmed while we wait */
		fd_release(lock);
		if (mkdir(path, 0700) != 0 && errno != EEXIST)
			return fail_errno(err, "cannot create %s", path);
		*lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (*lock < 0 || flock(*lock, LOCK_SH) != 0 || fstat(*lock, &info) != 0)
			return fail_errno(err, "cannot lock %s", path);
	}
	futimens(*lock, NULL); /* the last use */
	return true;
}

static bool materialize_afresh(struct arena *arena, const struct store *store,
			       const struct tree *tree, unsigned jobs, const char *path,
			       struct error *err)
{
	const char *fresh;

	if (!store_scratch_folder(arena, store, &fresh, err) ||
	    !folder_materialize(arena, fresh, tree,
				&(struct materialize_options){ .store = store, .jobs = jobs }, NULL,
				err))
		return fail_within(err, "unpacking the image");
	/* Another run may have got there first. If that one is damaged, it goes with @fresh. */
	return renameat2(AT_FDCWD, fresh, AT_FDCWD, path, RENAME_NOREPLACE) == 0 ||
	       is_intact(path, tree) ||
	       renameat2(AT_FDCWD, fresh, AT_FDCWD, path, RENAME_EXCHANGE) == 0 ||
	       fail_errno(err, "cannot create %s", path);
}

bool cached_root_open(struct arena *arena, const struct store *store, const struct digest *manifest,
		      const struct tree *tree, unsigned jobs, struct cached_root *out,
		      struct error *err)
{
	const char *folder = arena_printf(arena, "%s/" STORE_ROOTS "/%s", store->path,
					  digest_hex(manifest).text);

	if (!lock_folder(arena, folder, &out->lock, err))
		return false;
	out->path = path_join(arena, folder, ROOT);
	out->was_cached = is_intact(out->path, tree);
	return out->was_cached || materialize_afresh(arena, store, tree, jobs, out->path, err);
}

void cached_root_release(struct cached_root *root)
{
	fd_release(&root->lock);
}
