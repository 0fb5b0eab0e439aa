#include "sandbox/mounts.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "oci/folder/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <unistd.h>

static bool make_folder(const char *path, uint32_t mode, struct error *err)
{
	return (mkdir(path, 0) == 0 && chmod(path, mode) == 0) ||
	       fail_errno(err, "cannot make %s", path);
}

static bool copy_tree(struct arena *arena, const struct mount_site *site, const char *folder,
		      struct jail_mount *mount, struct error *err)
{
	const struct sandbox_mount *wanted = mount->wanted;
	const struct materialize_options options = { .store = site->store, .jobs = site->jobs };
	const struct tree_entry *top = tree_follow(wanted->tree, wanted->source);
	const struct entries entries = tree_list(arena, wanted->tree);
	struct tree *part = tree_new(arena);

	if (!top)
		return fail(err, FAULT_INPUT, "its source %s does not exist", wanted->source);
	vec_each (entry, &entries)
		if (path_is_within((*entry)->path, top->path) && !tree_add(part, *entry, err))
			return false;
	mount->is_folder = S_ISDIR(top->mode);
	mount->on_host = arena_printf(arena, "%s%s", folder, top->path);
	return make_folder(folder, 0755, err) &&
	       folder_materialize(arena, folder, part, &options, NULL, err);
}

static bool prepare_source(struct prepared_mounts *prepared, const struct mount_site *site,
			   struct jail_mount *mount, struct error *err)
{
	const struct sandbox_mount *wanted = mount->wanted;
	const char *folder =
		arena_printf(&prepared->arena, "%s/%zu", prepared->scratch, prepared->items.len);

	if (wanted->kind == MOUNT_FILE)
		return true;
	if (wanted->kind == MOUNT_TREE)
		return copy_tree(&prepared->arena, site, folder, mount, err);
	mount->is_folder = true;
	mount->on_host = folder;
	return make_folder(folder, wanted->mode, err) &&
	       (chown(folder, wanted->uid, wanted->gid) == 0 ||
		fail_errno(err, "cannot give it to %u:%u", wanted->uid, wanted->gid));
}

static void note_missing(struct prepared_mounts *prepared, int root, const char *path)
{
	AUTO_FD found = file_open_under(root, path, O_PATH | O_NOFOLLOW, 0, RESOLVE_IN_ROOT);

	if (found >= 0 || errno != ENOENT || strings_contain(&prepared->missing, path))
		return;
	note_missing(prepared, root, path_parent(&prepared->arena, path));
	strings_push(&prepared->arena, &prepared->missing, path);
}

static int compare_targets(const void *a, const void *b)
{
	return strcmp(((const struct jail_mount *)a)->wanted->target,
		      ((const struct jail_mount *)b)->wanted->target);
}

bool mounts_prepare(struct prepared_mounts *out, const struct mount_site *site,
		    const struct sandbox_mounts *mounts, struct error *err)
{
	if (!mounts->len)
		return true;
	if (mounts->len > SANDBOX_MAX_MOUNTS)
		return fail(err, FAULT_INPUT, "has more than %d mounts", SANDBOX_MAX_MOUNTS);
	AUTO_FD root = open(site->root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	out->root = site->root;
	out->scratch = mkdtemp(path_join(&out->arena, site->scratch, "XXXXXX"));
	if (!out->scratch)
		return fail_errno(err, "cannot make a folder in %s", site->scratch);
	vec_each (wanted, mounts) {
		struct jail_mount mount = { .wanted = wanted };

		if (streq(wanted->target, "/") || path_is_within(wanted->target, "/proc"))
			return fail(err, FAULT_INPUT, "nothing can be mounted at %s",
				    wanted->target);
		if (!prepare_source(out, site, &mount, err))
			return fail_within(err, "the mount at %s", wanted->target);
		note_missing(out, root, wanted->target);
		vec_push(&out->arena, &out->items, mount);
	}
	vec_sort(&out->items, compare_targets);
	return true;
}

/* A folder that the command has put something else in stays, and so does a file that it wrote. */
static void remove_mount_point(struct arena *arena, int root, const char *path)
{
	AUTO_FD parent = file_open_under(root, path_parent(arena, path), O_PATH | O_DIRECTORY, 0,
					 RESOLVE_IN_ROOT);
	struct stat info;

	if (fstatat(parent, path_name(path), &info, AT_SYMLINK_NOFOLLOW) != 0)
		return;
	if (S_ISDIR(info.st_mode))
		unlinkat(parent, path_name(path), AT_REMOVEDIR);
	else if (S_ISREG(info.st_mode) && !info.st_size)
		unlinkat(parent, path_name(path), 0);
}

void prepared_mounts_release(struct prepared_mounts *mounts)
{
	AUTO_FD root = mounts->root ? open(mounts->root, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	for (size_t i = mounts->missing.len; i > 0; i--)
		remove_mount_point(&mounts->arena, root, mounts->missing.items[i - 1]);
	if (mounts->scratch)
		file_remove_all(AT_FDCWD, mounts->scratch);
	arena_release(&mounts->arena);
}
