/* A commit as a tar. Locks pin these bytes, so they may never change. */
#include "mirrors/git/archive.h"

#include "base/memory/map.h"
#include "base/text/path.h"
#include "base/text/units.h"
#include "oci/layers/tar.h"
#include "oci/tree/unpack.h"

#include <limits.h>

#define MAX_LFS_POINTER_SIZE 1024

/* The hash in a Git LFS pointer, or an empty slice if @content is anything else. */
static struct str lfs_object(struct str content)
{
	struct digest digest;

	if (content.len < MAX_LFS_POINTER_SIZE && str_eat_prefix(&content, "version https://"))
		for (struct str line; str_next_line(&content, &line);)
			if (str_eat_prefix(&line, "oid sha256:") && digest_parse_hex(line, &digest))
				return line;
	return (struct str){ 0 };
}

/* Trees may share subtrees, so a tiny repository can hold a huge one. */
static bool write_header(struct git_archiving *job, const struct tree_entry *entry,
			 struct error *err)
{
	if (++job->entries > TREE_MAX_ENTRIES)
		return fail(err, FAULT_INPUT, "has more than %d entries", TREE_MAX_ENTRIES);
	if (job->writer->size + entry->content.size > job->max_size)
		return fail(err, FAULT_INPUT, "expands past the mirror's max_size of %s",
			    size_format(job->max_size).text);
	return tar_write_header(entry, store_sink(job->writer), err);
}

static bool write_member(struct git_archiving *job, struct tree_entry entry, struct xattr mark,
			 struct str content, struct error *err)
{
	struct sink sink = store_sink(job->writer);

	entry.content.size = content.len;
	entry.xattrs = (struct xattrs){ &mark, mark.value.len > 0 };
	return write_header(job, &entry, err) &&
	       (!content.len || sink_write(sink, content.ptr, content.len, err)) &&
	       tar_write_padding(content.len, sink, err);
}

bool git_archive_add_text(struct git_archiving *job, const char *path, struct str content,
			  struct error *err)
{
	return write_member(job, (struct tree_entry){ .path = path, .mode = S_IFREG | 0644 },
			    (struct xattr){ 0 }, content, err);
}

bool git_archive_add_stored(struct git_archiving *job, const char *path, const struct blob *content,
			    struct error *err)
{
	const struct tree_entry entry = { .path = path,
					  .mode = S_IFREG | 0644,
					  .content = *content };
	struct sink sink = store_sink(job->writer);

	return write_header(job, &entry, err) &&
	       store_stream(job->writer->store, content, sink, err) &&
	       tar_write_padding(content->size, sink, err);
}

static void track(struct git_archiving *job, const char *path, const git_tree_entry *item,
		  struct str content)
{
	vec_push(job->arena, &job->tracked,
		 { .path = arena_strdup(job->arena, path + 1),
		   .id = *git_tree_entry_id(item),
		   .mode = git_tree_entry_filemode(item),
		   .size = content.len,
		   .is_lfs_pointer = lfs_object(content).len });
}

bool git_archive_add_folder(struct git_archiving *job, const char *path, const git_oid *commit,
			    struct error *err)
{
	const struct xattr mark = { GIT_XATTR_COMMIT,
				    str_from(commit ? git_oid_tostr_s(commit) : NULL) };

	return write_member(job, (struct tree_entry){ path, .mode = S_IFDIR | 0755 }, mark,
			    (struct str){ 0 }, err);
}

static bool write_blob(struct git_archiving *job, const char *path, const git_tree_entry *item,
		       struct error *err)
{
	git_filemode_t mode = git_tree_entry_filemode(item);
	struct tree_entry entry = { path, .mode = S_IFREG | (mode & S_IXUSR ? 0755 : 0644) };
	AUTO(arena) scratch = { 0 };
	AUTO_GIT(blob) blob = NULL;

	if (!git_succeeded(git_blob_lookup(&blob, job->repository, git_tree_entry_id(item)),
			   FAULT_INPUT, err))
		return false;
	struct str content = { git_blob_rawcontent(blob), git_blob_rawsize(blob) };

	track(job, path, item, content);
	if (mode != GIT_FILEMODE_LINK)
		return write_member(job, entry,
				    (struct xattr){ GIT_XATTR_LFS, lfs_object(content) }, content,
				    err);
	if (!content.len || content.len >= PATH_MAX || memchr(content.ptr, '\0', content.len))
		return fail(err, FAULT_INPUT, "entry \"%s\" is a link with no usable target",
			    path + 1);
	entry.mode = S_IFLNK | 0777;
	entry.link = str_dup(&scratch, content);
	return write_member(job, entry, (struct xattr){ 0 }, (struct str){ 0 }, err);
}

static bool is_plain_name(const char *name)
{
	return *name && !strchr(name, '/') && !streq(name, ".") && !streq(name, "..") &&
	       !str_is_nocase(str_from(name), ".git");
}

static bool write_tree(struct git_archiving *job, const char *folder, const git_oid *id,
		       struct error *err);

static bool write_item(struct git_archiving *job, const char *path, const git_tree_entry *item,
		       struct error *err)
{
	const git_oid *id = git_tree_entry_id(item);

	switch (git_tree_entry_type(item)) {
	case GIT_OBJECT_TREE:
		return git_archive_add_folder(job, path, NULL, err) &&
		       write_tree(job, path, id, err);
	case GIT_OBJECT_COMMIT:
		track(job, path, item, (struct str){ 0 });
		return git_archive_add_folder(job, path, id, err);
	default:
		return write_blob(job, path, item, err);
	}
}

static bool write_tree(struct git_archiving *job, const char *folder, const git_oid *id,
		       struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO_GIT(tree) tree = NULL;
	struct map names = { 0 };

	if (!git_succeeded(git_tree_lookup(&tree, job->repository, id), FAULT_INPUT, err))
		return false;
	for (size_t i = 0; i < git_tree_entrycount(tree); i++) {
		const git_tree_entry *item = git_tree_entry_byindex(tree, i);
		const char *name = git_tree_entry_name(item),
			   *path = arena_printf(&scratch, "%s/%s", folder, name);

		if (!is_plain_name(name) || !map_add(&scratch, &names, name))
			return fail(err, FAULT_INPUT,
				    "entry \"%s\" has a name that git would not check out",
				    path + 1);
		if (!path_normalize(&scratch, path, &path, err) ||
		    !write_item(job, path, item, err))
			return false;
	}
	return true;
}

bool git_archive_add_commit(struct git_archiving *job, const git_oid *id, struct error *err)
{
	AUTO_GIT(commit) commit = NULL;

	return git_succeeded(git_commit_lookup(&commit, job->repository, id), FAULT_INPUT, err) &&
	       git_archive_add_folder(job, "/", id, err) &&
	       write_tree(job, "", git_commit_tree_id(commit), err);
}

bool git_archive_finish(struct git_archiving *job, struct blob *out, struct error *err)
{
	return tar_write_end(store_sink(job->writer), err) &&
	       store_commit(job->writer, NULL, out, err);
}
