#include "builder/dockerfile/files/copy.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "builder/dockerfile/syntax/values.h"
#include "oci/tree/unpack.h"

#define TAR_BLOCK 512
#define TAR_CHECKSUM_AT 148
#define TAR_CHECKSUM_LEN 8

/* One source being copied. */
struct copying {
	const struct copy *copy;
	struct arena *arena;
	struct entries all;	   /* of `from`, once they are needed */
	const struct glob *wanted; /* beneath the source, for --parents; or NULL */
};

/* Where @path leads, also through a last link whose target is missing. */
static const char *real_path(struct arena *arena, const struct tree *tree, const char *path)
{
	const struct tree_entry *entry = tree_follow(tree, path);
	const char *inside = entry ? NULL : tree_locate(arena, tree, path_join(arena, path, "x"));

	return entry ? entry->path : inside ? path_parent(arena, inside) : path;
}

bool create_folders(struct tree *tree, const char *path, const struct tree_entry *like,
		    struct error *err)
{
	const struct tree_entry *old = tree_follow(tree, path);
	struct tree_entry folder = *like;
	AUTO(arena) scratch = { 0 };

	if (old)
		return S_ISDIR(old->mode) ||
		       fail(err, FAULT_INPUT, "%s is a file, not a folder", old->path);
	if (!path_check(path, err))
		return false;
	folder.path = real_path(&scratch, tree, path);
	return create_folders(tree, path_parent(&scratch, folder.path), like, err) &&
	       tree_add(tree, &folder, err);
}

/* Docker gives the folders that it makes the owner, and a mode too if that is a number. */
static bool create_destination(const struct copy *copy, const char *path, const char *chmod,
			       struct error *err)
{
	struct tree_entry like = { .origin = copy->origin,
				   .mode = S_IFDIR | 0755,
				   .uid = copy->owner ? copy->owner->uid : 0,
				   .gid = copy->owner ? copy->owner->gid : 0 };

	if (chmod && consists_of(chmod, DIGITS) && !chmod_apply(chmod, &like.mode, err))
		return false;
	like.mode &= S_IFDIR | 0777;
	return create_folders(copy->to, path, &like, err);
}

/* The entry as it is in `from`, with its content. Its origin is unset unless take() chose one. */
static bool take(const struct copy *copy, struct tree_entry *entry, struct error *err)
{
	entry->origin = NULL;
	return !copy->take || copy->take(copy->context, entry, err);
}

static bool place(const struct copying *job, struct tree_entry entry, const char *path,
		  const char *chmod, struct error *err)
{
	const struct copy *copy = job->copy;

	entry.path = path;
	entry.origin = entry.origin ?: copy->origin;
	if (copy->owner) {
		entry.uid = copy->owner->uid;
		entry.gid = copy->owner->gid;
	}
	if (entry.hardlink) /* two copies share no file */
		entry.hardlink = path_join(job->arena, copy->destination, entry.hardlink + 1);
	if (chmod && !chmod_apply(chmod, &entry.mode, err))
		return false;
	return tree_add(copy->to, &entry, err);
}

static bool copy_entry(const struct copying *job, struct tree_entry entry, const char *path,
		       struct error *err)
{
	const struct tree_entry *old = tree_follow(job->copy->to, path);

	if (S_ISDIR(entry.mode) && old && !S_ISDIR(old->mode))
		return fail(err, FAULT_INPUT, "cannot copy a folder onto the file %s", path);
	return take(job->copy, &entry, err) && place(job, entry, path, job->copy->chmod, err);
}

static const struct entries *all_entries(struct copying *job)
{
	if (!job->all.items)
		job->all = tree_list(job->arena, job->copy->from);
	return &job->all;
}

/* @path beneath @folder without the slash between them, or NULL if it is not there. */
static const char *beneath(const char *path, const char *folder)
{
	size_t len = streq(folder, "/") ? 0 : strlen(folder);

	return strncmp(path, folder, len) == 0 && path[len] == '/' ? path + len + 1 : NULL;
}

/* A folder that is left out still comes along, for something in it that is not. */
static bool copy_parents(const struct copying *job, const char *top, const char *relative,
			 const char *destination, struct error *err)
{
	for (const char *slash = relative; (slash = strchr(slash, '/')); slash++) {
		AUTO(arena) scratch = { 0 };
		const char *parent = arena_copy(&scratch, relative, slash - relative),
			   *path = path_join(&scratch, destination, parent);

		if (!tree_find(job->copy->to, path) &&
		    !copy_entry(job, *tree_find(job->copy->from, path_join(&scratch, top, parent)),
				path, err))
			return false;
	}
	return true;
}

static bool copy_folder(struct copying *job, const char *top, const char *destination,
			struct error *err)
{
	const struct entries *all = all_entries(job);
	const struct copy *copy = job->copy;

	if (!create_destination(copy, destination, copy->chmod, err))
		return false;
	vec_each (entry, all) {
		const char *relative = beneath((*entry)->path, top);

		if (!relative || ignore_matches(&copy->exclude, relative) ||
		    (job->wanted && !glob_matches(job->wanted, relative, GLOB_AT_COMPONENT)))
			continue;
		if ((job->wanted || copy->exclude.len) &&
		    !copy_parents(job, top, relative, destination, err))
			return false;
		if (!copy_entry(job, **entry, path_join(job->arena, destination, relative), err))
			return false;
	}
	return true;
}

/* Stops the stream once it has a block. */
static bool keep_first_block(void *context, const void *bytes, size_t len, struct error *err)
{
	struct buf *start = context;

	buf_append(start, bytes, len);
	return start->len < TAR_BLOCK || fail(err, FAULT_INPUT, "that is enough");
}

static bool is_tar_header(struct str block)
{
	struct str field = str_skip(block, TAR_CHECKSUM_AT);
	uint64_t sum = 0, claimed;

	if (block.len < TAR_BLOCK)
		return false;
	for (size_t at = 0; at < TAR_BLOCK; at++) {
		bool is_checksum = at >= TAR_CHECKSUM_AT && at < TAR_CHECKSUM_AT + TAR_CHECKSUM_LEN;

		sum += is_checksum ? ' ' : (unsigned char)block.ptr[at];
	}
	field.len = TAR_CHECKSUM_LEN;
	str_take(&field, " ");
	return str_to_uint(str_take(&field, DIGITS), 8, &claimed) && claimed == sum;
}

/* As in Docker, the content decides and not the name. */
static bool holds_tar(const struct store *store, const struct tree_entry *file, bool *out,
		      struct error *err)
{
	AUTO(error) stopped = { 0 };
	AUTO(buf) start = { 0 };
	AUTO_FD fd = -1;

	if (!store_open_blob(store, &file->source, &fd, err))
		return false;
	const struct extent content = { .fd = fd,
					.offset = file->offset,
					.size = file->content.size };
	const struct sink sink = { .write = keep_first_block, .context = &start };

	*out = !decompress(content, UNPACK_MAX_SIZE, sink, &stopped) &&
	       is_tar_header(buf_str(&start));
	return true;
}

static bool unpack_entry(const struct copying *job, struct tree_entry entry,
			 const char *destination, struct error *err)
{
	const char *path = path_join(job->arena, destination, entry.path + 1);
	const struct xattrs packed = entry.xattrs;

	entry.xattrs = (struct xattrs){ 0 };
	vec_each (xattr, &packed)
		if (xattr_is_portable(xattr->name))
			vec_push(job->arena, &entry.xattrs, *xattr);
	if (!S_ISDIR(entry.mode))
		tree_remove(job->copy->to, path);
	return place(job, entry, path, NULL, err);
}

static bool unpack_file(const struct copying *job, const struct tree_entry *file,
			const char *destination, struct error *err)
{
	/* Read as a layer, since the tar of a whole system may hold devices. */
	const struct unpack_source source = { .blob = file->source,
					      .offset = file->offset,
					      .size = file->content.size,
					      .is_layer = true };
	struct unpacked unpacked;

	if (!unpack(job->arena, job->copy->store, &source, &unpacked, err) ||
	    !create_destination(job->copy, destination, NULL, err))
		return false;
	vec_each (entry, &unpacked.entries)
		if (!streq((*entry)->path, "/") && !unpack_entry(job, **entry, destination, err))
			return false;
	return true;
}

static const char *real_destination(const struct copying *job)
{
	return real_path(job->arena, job->copy->to,
			 path_resolve(job->arena, "/", job->copy->destination));
}

static bool copy_file(const struct copying *job, struct tree_entry file, const char *name,
		      struct error *err)
{
	const struct copy *copy = job->copy;
	const char *destination = real_destination(job);
	const struct tree_entry *old = tree_find(copy->to, destination);
	bool is_tar = false;

	if (!take(copy, &file, err))
		return false;
	if (copy->unpacks && S_ISREG(file.mode) && !holds_tar(copy->store, &file, &is_tar, err))
		return false;
	if (is_tar)
		return unpack_file(job, &file, destination, err) || fail_within(err, "%s", name);
	if (ends_with(copy->destination, "/") || (old && S_ISDIR(old->mode)))
		destination = path_join(job->arena, destination, name);
	file.hardlink = NULL;
	return create_destination(copy, path_parent(job->arena, destination), copy->chmod, err) &&
	       place(job, file, destination, copy->chmod, err);
}

bool copy_one_file(const struct copy *copy, const struct tree_entry *file, const char *name,
		   struct error *err)
{
	AUTO(arena) scratch = { 0 };

	return copy_file(&(struct copying){ .copy = copy, .arena = &scratch }, *file,
			 path_name(name), err);
}

static bool fail_missing(const char *path, struct error *err)
{
	fail(err, FAULT_INPUT, "there is no %s", path);
	err->reason = REASON_NO_SOURCE;
	return false;
}

/* A link that is named is followed; those within a folder are copied as links. */
static bool copy_path(struct copying *job, const char *path, struct error *err)
{
	const struct copy *copy = job->copy;
	const struct tree_entry *entry = tree_follow(copy->from, path);

	if (!entry)
		return fail_missing(path, err);
	if (S_ISDIR(entry->mode))
		return copy_folder(job, entry->path, real_destination(job), err);
	return copy_file(job, *entry, path_name(path), err);
}

static bool copy_matches(struct copying *job, const char *pattern, struct error *err)
{
	const char *plain = arena_copy(job->arena, pattern, strcspn(pattern, "*?[\\"));
	size_t folder_len = path_name(plain) - plain;
	const struct tree_entry *folder =
		tree_follow(job->copy->from, arena_copy(job->arena, pattern, folder_len));
	const struct entries *all = all_entries(job);
	struct glob glob;

	if (!glob_compile(job->arena, pattern + folder_len, GLOB_SOURCE, &glob, err))
		return false;
	vec_each (entry, all) {
		const char *relative = folder ? beneath((*entry)->path, folder->path) : NULL;

		if (relative && glob_matches(&glob, relative, GLOB_AT_END) &&
		    !ignore_matches(&job->copy->exclude, relative) &&
		    !copy_path(job, (*entry)->path, err))
			return false;
	}
	return true;
}

/* With --parents, "a/./b/c" copies the folder a, but of all that is in it only b/c. */
static bool split_at_pivot(struct copying *job, const char **source, struct error *err)
{
	const char *pivot = strstr(*source, "/./"), *whole = path_resolve(job->arena, "/", *source);
	const char *kept = path_resolve(job->arena, "/", pivot ?: *source) + 1;
	struct glob *wanted = arena_new(job->arena, struct glob);

	if (!glob_has_wildcards(whole) && !tree_find(job->copy->from, whole))
		return fail_missing(whole, err);
	*source = pivot ? arena_copy(job->arena, *source, pivot - *source) : "/";
	job->wanted = *kept ? wanted : NULL;
	return glob_compile(job->arena, kept, GLOB_IGNORE, wanted, err);
}

bool copy_source(const struct copy *copy, const char *source, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct copying job = { .copy = copy, .arena = &scratch };

	if (copy->keeps_parents && !split_at_pivot(&job, &source, err))
		return false;
	source = path_resolve(&scratch, "/", source);
	return glob_has_wildcards(source) ? copy_matches(&job, source, err)
					  : copy_path(&job, source, err);
}
