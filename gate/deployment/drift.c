#include "gate/deployment/drift.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "oci/folder/folder.h"
#include "oci/tree/unpack.h"
#include "runtime/contract.h"
#include "sbom/origins.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Folders that runtimes mount over, so that nothing beneath them is the image's. */
static const char *const mounted[] = {
	"/dev", "/proc", "/sys", "/run/secrets/kubernetes.io", "/var/run/secrets/kubernetes.io",
};

/* Files that runtimes write for each container. */
static const char *const injected[] = {
	"/etc/hosts", "/etc/hostname", "/etc/resolv.conf", "/.dockerenv", "/run/.containerenv",
};

/* What a runtime's mounts leave behind when the image lacks the path: an empty file or folder. */
static const char *const mount_points[] = {
	"/etc", "/run", "/tmp", "/var", "/var/tmp", "/run/podman-init", "/usr/sbin/docker-init",
};

/* In the image's own terms: /var/run/app may really be /run/app. */
static struct strings find_exempt_folders(struct arena *arena, const struct tree *image,
					  const struct contract *contract)
{
	struct strings named = { 0 }, exempt = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(mounted); i++)
		strings_push(arena, &exempt, mounted[i]);
	if (contract->is_declared) {
		strings_extend(arena, &named, &contract->writable);
		strings_extend(arena, &named, &contract->persistent);
	}
	vec_each (path, &named) {
		const struct tree_entry *folder = tree_follow(image, *path);

		strings_push(arena, &exempt,
			     folder ? folder->path : tree_locate(arena, image, *path) ?: *path);
	}
	return exempt;
}

static bool is_among(const char *const *paths, size_t count, const char *path)
{
	return strings_contain(&(struct strings){ .items = (const char **)paths, .len = count },
			       path);
}

static bool grants_privilege(const struct tree_entry *file)
{
	vec_each (xattr, &file->xattrs)
		if (streq(xattr->name, "security.capability"))
			return true;
	return file->mode & (S_ISUID | S_ISGID);
}

static bool is_made_by_runtime(const struct file_change *change, const struct strings *exempt)
{
	const struct tree_entry *found = change->to;
	bool is_new_and_empty = !change->from && (S_ISDIR(found->mode) ||
						  (S_ISREG(found->mode) && !found->content.size));

	if (strings_contain(exempt, change->path))
		return !found || S_ISDIR(found->mode);
	vec_each (folder, exempt)
		if (path_is_within(change->path, *folder) ||
		    (is_new_and_empty && path_is_within(*folder, change->path)))
			return true;
	if (streq(change->path, "/etc/mtab"))
		return found && (streq(found->link, "/proc/mounts") ||
				 streq(found->link, "/proc/self/mounts"));
	if (is_among(injected, ARRAY_LEN(injected), change->path))
		return !found || (S_ISREG(found->mode) && !grants_privilege(found));
	return is_new_and_empty && is_among(mount_points, ARRAY_LEN(mount_points), change->path);
}

static bool differs_only_in_owner(const struct file_change *change)
{
	if (!change->from || !change->to)
		return false;
	struct tree_entry found = *change->to;

	found.uid = change->from->uid;
	found.gid = change->from->gid;
	if (!found.xattrs.len)
		found.xattrs = change->from->xattrs;
	return tree_entry_same(change->from, &found);
}

static bool read_member(struct arena *arena, struct archive_reader *reader,
			const struct archive_member *member, struct tree *tree, struct error *err)
{
	struct tree_entry entry = { .mode = member->mode,
				    .uid = member->uid,
				    .gid = member->gid,
				    .link = member->symlink };
	const struct tree_entry *first_name;
	AUTO(hasher) hasher = { 0 };
	const char *path;

	if (!path_normalize(arena, member->path, &path, err))
		return false;
	vec_each (xattr, &member->xattrs)
		if (!streq(xattr->name, "security.selinux"))
			vec_push(arena, &entry.xattrs, *xattr);
	if (member->hardlink) {
		if (!path_normalize(arena, member->hardlink, &entry.path, err))
			return false;
		if (!(first_name = tree_find(tree, entry.path)))
			return fail(err, FAULT_INPUT, "%s links to a file that is not there", path);
		entry = *first_name;
	} else if (S_ISREG(member->mode)) {
		if (!archive_stream(reader, UNPACK_MAX_SIZE, hasher_sink(&hasher), err))
			return false;
		entry.content =
			(struct blob){ .digest = hasher_finish(&hasher), .size = member->size };
	} else if (S_ISLNK(member->mode)) {
		entry.mode = S_IFLNK | 0777;
	}
	entry.path = path;
	return streq(path, "/") || tree_add(tree, &entry, err);
}

/* Only hashes are kept, so unlike unpack() this leaves nothing in the store. */
static bool read_tar(struct arena *arena, struct extent tar, struct tree *tree, struct error *err)
{
	AUTO(archive_reader) reader = { 0 };
	const struct archive_member *member;

	if (!archive_open(&reader, tar, err))
		return false;
	for (size_t count = 0; count < TREE_MAX_ENTRIES; count++) {
		if (!archive_next(&reader, &member, err))
			return false;
		if (!member)
			return true;
		if (!read_member(arena, &reader, member, tree, err))
			return false;
	}
	return fail(err, FAULT_INPUT, "it has over %d entries", TREE_MAX_ENTRIES);
}

static bool is_plain_tar(int fd)
{
	const off_t magic_offset = 257;
	char magic[sizeof("ustar")] = { 0 };

	return pread(fd, magic, strlen("ustar"), magic_offset) > 0 && streq(magic, "ustar");
}

static bool read_archive(struct arena *arena, const struct drift *drift, struct tree *tree,
			 struct error *err)
{
	AUTO_FD given = open(drift->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat info;

	if (given < 0 || fstat(given, &info) != 0)
		return fail(err, FAULT_INPUT, "%s", strerror(errno));
	if (!S_ISREG(info.st_mode))
		return fail(err, FAULT_INPUT,
			    "it is neither a folder nor a file; save a pipe first");
	if (is_plain_tar(given))
		return read_tar(arena,
				(struct extent){ .fd = given, .offset = 0, .size = info.st_size },
				tree, err);
	const char *scratch;

	if (!store_scratch_folder(arena, drift->store, &scratch, err))
		return false;
	AUTO_FD plain =
		open(path_join(arena, scratch, "rootfs.tar"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (plain < 0)
		return fail_errno(err, "cannot create a file in %s", scratch);
	return decompress((struct extent){ .fd = given, .offset = 0, .size = info.st_size },
			  UNPACK_MAX_SIZE, fd_sink(&plain), err) &&
	       read_tar(arena,
			(struct extent){
				.fd = plain, .offset = 0, .size = lseek(plain, 0, SEEK_CUR) },
			tree, err);
}

/* A link or a file in an exempt folder's place is a difference, so it must be read. */
static struct strings only_folders(struct arena *arena, const char *root,
				   const struct strings *paths)
{
	struct strings folders = { 0 };
	struct stat info;

	vec_each (path, paths)
		if (lstat(arena_printf(arena, "%s%s", root, *path), &info) != 0 ||
		    S_ISDIR(info.st_mode))
			strings_push(arena, &folders, *path);
	return folders;
}

static bool read_rootfs(const struct drift *drift, const struct verification *verification,
			const struct strings *exempt, struct tree **out, struct error *err)
{
	const struct folder_scanning scanning = {
		.jobs = verification->options->jobs,

		.skipped = only_folders(verification->arena, drift->path, exempt),
		.keep_devices = true,
	};

	*out = tree_new(verification->arena);
	return (file_is_folder(drift->path)
			? folder_scan(verification->arena, drift->path, &scanning, out, err)
			: read_archive(verification->arena, drift, *out, err)) ||
	       fail_within(err, "%s", drift->path);
}

struct map drift_origins(const struct verification *verification, const struct manifest *manifest)
{
	const struct attestation_set *set =
		&verification->children[manifest - verification->image->manifests.items];
	struct attestations trusted =
		attestations_trusted(verification->arena, set, PREDICATE_ORIGINS, ROLE_BUILDER);
	AUTO_JSON document = trusted.len ? record_predicate(trusted.items->record) : NULL;
	struct map origins = { 0 };

	origins_parse(verification->arena, document, &origins);
	return origins;
}

const char *drift_line(struct arena *arena, const struct file_change *change,
		       const struct origin *origin)
{
	const char *line =
		arena_printf(arena, "%s: %s", change->path, file_change_text(arena, change));

	return origin ? arena_printf(arena, "%s (%s)", line, origin->text) : line;
}

/* The contract's own folders come after those that every runtime mounts. */
static const char *unexamined_note(struct arena *arena, const struct strings *exempt)
{
	const struct strings own = { .items = exempt->items + ARRAY_LEN(mounted),
				     .len = exempt->len - ARRAY_LEN(mounted) };

	return own.len ? arena_printf(arena, "; not compared: %s", strings_join(arena, &own, ", "))
		       : "";
}

static void check_changes(const struct drift *drift, const struct check_results *results,
			  const struct file_changes *changes, const struct strings *exempt,
			  const struct map *origins)
{
	size_t added = 0, removed = 0, only_owner = 0;
	struct strings lines = { 0 };

	vec_each (change, changes) {
		if (is_made_by_runtime(change, exempt) ||
		    (drift->ignore_owners && differs_only_in_owner(change)))
			continue;
		added += !change->from;
		removed += !change->to;
		only_owner += differs_only_in_owner(change);
		strings_push(results->arena, &lines,
			     drift_line(results->arena, change, map_get(origins, change->path)));
	}
	if (!lines.len) {
		check_pass(results, "%s holds the image's files%s%s", drift->path,
			   drift->ignore_owners ? ", owners aside" : "",
			   unexamined_note(results->arena, exempt));
		return;
	}
	check_fail(results, "%s differs from the image: %zu changed, %zu added, %zu removed",
		   drift->path, lines.len - added - removed, added, removed)
		->items = lines;
	if (only_owner > 1)
		check_warn(results,
			   "%zu files differ only in their owner; if they were unpacked "
			   "without root, add --ignore-owners",
			   only_owner);
}

bool drift_check(const struct drift *drift, const struct verification *verification,
		 const struct manifest *manifest, struct error *err)
{
	struct arena *arena = verification->arena;
	const struct check_results results = verification_results(verification, "rootfs");
	struct tree *expected, *found;
	struct contract contract;

	if (!contract_of_image(arena, &manifest->config, &contract, err) ||
	    !image_read_tree(arena, verification->image->repository, manifest, drift->store,
			     verification->options->jobs, NULL, &expected, err))
		return check_absorb(&results, err);
	struct strings exempt = find_exempt_folders(arena, expected, &contract);

	if (!read_rootfs(drift, verification, &exempt, &found, err))
		return false;
	struct file_changes changes = tree_diff(arena, expected, found);
	struct map origins = drift_origins(verification, manifest);

	check_changes(drift, &results, &changes, &exempt, &origins);
	return true;
}
