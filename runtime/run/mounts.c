#include "runtime/run/mounts.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "oci/folder/folder.h"
#include "oci/tree/content.h"
#include "sandbox/quota.h"

#include <errno.h>
#include <limits.h>
#include <sys/mount.h>
#include <unistd.h>

#define ORIGIN origin_of(ORIGIN_CONTRACT, "run")
#define HOSTS_PATH "/etc/hosts"
#define HOSTS "127.0.0.1 localhost " BUNDLE_HOSTNAME "\n::1 localhost\n"

static bool add_points(struct tree *tree, const struct strings *paths, struct error *err)
{
	vec_each (path, paths) {
		const struct tree_entry *found = tree_follow(tree, *path);

		if (found && !S_ISDIR(found->mode))
			return fail(err, FAULT_INPUT, "%s is not a folder in the image", *path);
		if (!found &&
		    !tree_add(tree,
			      &(struct tree_entry){
				      .path = *path, .origin = ORIGIN, .mode = S_IFDIR | 0755 },
			      err))
			return false;
	}
	return true;
}

static bool add_hosts(struct tree *tree, const struct store *store, struct error *err)
{
	const struct tree_entry *hosts = tree_follow(tree, HOSTS_PATH);

	return (hosts && (!S_ISREG(hosts->mode) || hosts->content.size)) ||
	       tree_write_file(tree, store, HOSTS_PATH, 0644, ORIGIN, str_from(HOSTS), err);
}

/* Names then resolve as they do on the host, where it has these files. */
static bool copy_name_service(struct tree *tree, const struct store *store, struct error *err)
{
	const struct strings paths = STRINGS("/etc/resolv.conf", HOSTS_PATH);
	AUTO(arena) scratch = { 0 };
	struct str text;

	vec_each (path, &paths) {
		if (!file_exists(*path))
			continue;
		if (!file_read(&scratch, *path, 64 * MIB, &text, err))
			return false;
		if (streq(*path, HOSTS_PATH))
			text = str_from(arena_printf(&scratch, "%s\n" HOSTS, text.ptr));
		tree_remove(tree, *path);
		if (!tree_write_file(tree, store, *path, 0644, ORIGIN, text, err))
			return false;
	}
	return true;
}

bool container_mounts_set_up(struct tree *tree, const struct bundle *bundle, struct error *err)
{
	const char *workdir = bundle->manifest->config.workdir ?: "/";

	if (bundle->dev && bundle->dev->has_host_network &&
	    !copy_name_service(tree, bundle->store, err))
		return false;
	if (bundle->dev && !tree_follow(tree, "/tmp") &&
	    !tree_add(tree,
		      &(struct tree_entry){
			      .path = "/tmp", .origin = ORIGIN, .mode = S_IFDIR | 01777 },
		      err))
		return false;
	if (!add_points(tree, &STRINGS("/dev", "/proc", "/sys", workdir), err) ||
	    !add_points(tree, &bundle->contract->writable, err) ||
	    !add_points(tree, &bundle->contract->persistent, err))
		return false;
	return add_hosts(tree, bundle->store, err);
}

static bool is_bound(const struct binds *binds, const char *destination)
{
	vec_each (bind, binds)
		if (streq(bind->destination, destination))
			return true;
	return false;
}

static bool check_listed(struct arena *arena, const struct contract *contract, const char *path,
			 struct error *err)
{
	if (strings_contain(&contract->persistent, path))
		return true;
	fail(err, FAULT_INPUT, "the image's contract does not list %s as persistent", path);
	return contract->persistent.len
		       ? fail_hint(err, "it lists %s",
				   strings_join(arena, &contract->persistent, ", "))
		       : fail_hint(err, "add it to persistent in the recipe's [contract]");
}

static bool may_write(const struct identity *user, const struct stat *folder)
{
	bool in_group = folder->st_gid == user->gid;

	vec_each (group, &user->groups)
		in_group |= folder->st_gid == *group;
	return folder->st_mode & (folder->st_uid == user->uid ? S_IWUSR
				  : in_group		      ? S_IWGRP
							      : S_IWOTH);
}

/* A new folder is given to the image's user. One that exists stays as the caller has it. */
static bool bind_persistent(struct arena *arena, const struct container *container,
			    const struct bind *wanted, const struct identity *user,
			    struct binds *binds, struct error *err)
{
	const char *folder = wanted->source;
	char real[PATH_MAX];
	struct stat info;

	if (is_bound(binds, wanted->destination))
		return fail(err, FAULT_USAGE, "%s is given two folders", wanted->destination);
	if (!file_exists(folder)) {
		if (!folder_create(folder, err))
			return false;
		if (lchown(folder, user->uid, user->gid) != 0)
			return fail_errno(err, "cannot set the owner of %s", folder);
	}
	if (!realpath(folder, real) || stat(real, &info) != 0)
		return fail_errno(err, "cannot open %s", folder);
	if (!S_ISDIR(info.st_mode))
		return fail(err, FAULT_INPUT, "%s is not a folder", folder);
	if (!may_write(user, &info))
		report(container->reporter, REPORT_WARNING,
		       "the image's user (%u:%u) cannot write to %s; change its owner or mode, or "
		       "name a folder that does not exist yet",
		       user->uid, user->gid, folder);
	vec_push(arena, binds,
		 { .source = arena_strdup(arena, real), .destination = wanted->destination });
	return true;
}

/* Copies the folder @path of the image, with all beneath it, to @name in @scratch. */
static bool seed(struct arena *arena, const struct tree *image, const struct entries *entries,
		 const char *path, const struct identity *user, const char *name,
		 struct tree *scratch, struct error *err)
{
	const char *real = tree_follow(image, path)->path;
	struct tree_entry copy = bundle_scratch_folder(image, path, user);

	copy.path = name;
	copy.origin = ORIGIN;
	if (!tree_add(scratch, &copy, err))
		return false;
	vec_each (entry, entries) {
		if (!path_is_within((*entry)->path, real) || streq((*entry)->path, real))
			continue;
		copy = **entry;
		copy.path = arena_printf(arena, "%s%s", name, copy.path + strlen(real));
		if (!tree_add(scratch, &copy, err))
			return false;
	}
	return true;
}

static bool bind_scratch(struct arena *arena, const struct container *container,
			 const struct bundle *bundle, const struct identity *user,
			 struct container_mounts *mounts, struct error *err)
{
	const struct materialize_options writing = { .store = container->store,
						     .jobs = container->jobs };
	const struct entries entries = tree_list(arena, bundle->tree);
	struct tree *scratch = tree_new(arena);
	const char *folder;

	if (!store_scratch_folder(arena, container->store, &folder, err))
		return false;
	if (!quota_mount(folder))
		return fail_errno(err, "cannot mount a tmpfs for the writable folders");
	mounts->scratch = folder;
	vec_each (path, &bundle->contract->writable) {
		const char *name = arena_printf(arena, "/%zu", mounts->binds.len);

		if (is_bound(&mounts->binds, *path))
			continue;
		if (!seed(arena, bundle->tree, &entries, *path, user, name, scratch, err))
			return false;
		vec_push(arena, &mounts->binds,
			 { .source = path_join(arena, folder, name + 1), .destination = *path });
	}
	return folder_materialize(arena, folder, scratch, &writing, NULL, err);
}

bool container_mounts_open(struct arena *arena, const struct container *container,
			   const struct bundle *bundle, struct container_mounts *out,
			   struct error *err)
{
	struct identity user;

	if (!accounts_resolve(arena, bundle->tree, container->store, bundle_user(bundle), &user,
			      err))
		return false;
	vec_each (wanted, &container->persistent)
		if (!check_listed(arena, bundle->contract, wanted->destination, err) ||
		    !bind_persistent(arena, container, wanted, &user, &out->binds, err))
			return false;
	return bind_scratch(arena, container, bundle, &user, out, err);
}

void container_mounts_release(struct container_mounts *mounts)
{
	if (mounts->scratch)
		umount2(mounts->scratch, MNT_DETACH);
}
