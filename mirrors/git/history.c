/*
 * The .git folder of a working repository that ends at one commit. It is written from the objects
 * alone and copies no file of the forge's. Locks pin these bytes, so they may never change.
 */
#include "base/io/file.h"
#include "mirrors/git/archive.h"
#include "oci/tree/tree.h"

#include <endian.h>
#include <fcntl.h>

#define BRANCH "refs/heads/main"
#define MAX_PACK_INDEX_SIZE GIB

/* The index knows each file's size and mtime, but no image decides its inode or ctime. */
#define CONFIG                                                                       \
	"[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n" \
	"\tlogallrefupdates = true\n\tcheckStat = minimal\n\ttrustctime = false\n"

/* The flags of an index entry. */
#define ASSUME_UNCHANGED 0x8000
#define LONGEST_NAME 0xfff

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct git_tracked *)a)->path, ((const struct git_tracked *)b)->path);
}

/* Version 2 of gitformat-index(5). */
static struct str format_index(struct arena *arena, struct git_archiving *job)
{
	AUTO(hasher) checksum = { .kind = HASH_SHA1 };
	AUTO(buf) out = { 0 };

	vec_sort(&job->tracked, compare_paths);
	buf_puts(&out, "DIRC");
	git_put_number(&out, 2);
	git_put_number(&out, job->tracked.len);
	vec_each (file, &job->tracked) {
		/* ctime and mtime with their nanoseconds, device, inode, mode, owner, group, size
		 */
		const uint32_t status[] = {
			0, 0, TREE_MTIME, 0, 0, 0, file->mode, 0, 0, file->size
		};
		const size_t start = out.len, len = strlen(file->path);
		/* The image has the large file itself, which only git-lfs could match to its
		 * pointer. */
		const uint16_t flags = htobe16((len < LONGEST_NAME ? len : LONGEST_NAME) |
					       (file->is_lfs_pointer ? ASSUME_UNCHANGED : 0));

		for (size_t i = 0; i < ARRAY_LEN(status); i++)
			git_put_number(&out, status[i]);
		buf_append(&out, file->id.id, GIT_OID_RAWSZ);
		buf_append(&out, &flags, sizeof(flags));
		buf_puts(&out, file->path);
		do
			buf_putc(&out, '\0');
		while ((out.len - start) % 8);
	}
	hasher_update(&checksum, out.data, out.len);
	buf_put_str(&out, hasher_finish_raw(arena, &checksum));
	return buf_keep(arena, &out);
}

struct indexing {
	git_indexer *indexer;
	git_indexer_progress progress;
	const char *folder;
};

static void indexing_release(struct indexing *job)
{
	git_indexer_free(job->indexer);
	if (job->folder)
		file_remove_all(AT_FDCWD, job->folder);
}

static bool feed_indexer(void *context, const void *bytes, size_t len, struct error *err)
{
	struct indexing *job = context;

	return git_succeeded(git_indexer_append(job->indexer, bytes, len, &job->progress),
			     FAULT_SYSTEM, err);
}

/* The format leaves a pack's index no freedom, so the library may write it. */
static bool add_pack(struct git_archiving *job, const struct blob *pack, struct error *err)
{
	const struct store *store = job->writer->store;
	struct arena *arena = job->arena;
	AUTO(indexing) indexing = { 0 };
	struct str index;

	if (!store_scratch_folder(arena, store, &indexing.folder, err) ||
	    !git_succeeded(git_indexer_new(&indexing.indexer, indexing.folder, 0, NULL, NULL),
			   FAULT_SYSTEM, err))
		return false;
	if (!store_stream(store, pack, (struct sink){ .write = feed_indexer, .context = &indexing },
			  err) ||
	    !git_succeeded(git_indexer_commit(indexing.indexer, &indexing.progress), FAULT_SYSTEM,
			   err))
		return false;
	const char *name = arena_printf(arena, "pack-%s", git_indexer_name(indexing.indexer));

	if (!file_read(arena, arena_printf(arena, "%s/%s.idx", indexing.folder, name),
		       MAX_PACK_INDEX_SIZE, &index, err))
		return false;
	return git_archive_add_text(job, arena_printf(arena, "/.git/objects/pack/%s.idx", name),
				    index, err) &&
	       git_archive_add_stored(job, arena_printf(arena, "/.git/objects/pack/%s.pack", name),
				      pack, err);
}

static int compare_tags(const void *a, const void *b)
{
	return strcmp(((const struct git_tag_ref *)a)->name, ((const struct git_tag_ref *)b)->name);
}

static bool write_pack(struct git_archiving *job, const char *commit,
		       const struct git_history *history, struct git_pack *out, struct error *err)
{
	struct git_pack_wanted wanted = { .objects = STRINGS(commit), .depth = history->depth };

	vec_each (tag, &history->tags) {
		if (streq(tag->id, tag->commit))
			continue;
		vec_push(job->arena, &wanted.tags, { .id = tag->id, .name = tag->name });
		vec_push(job->arena, &wanted.tags, { .id = tag->commit, .name = "^{}" });
	}
	return git_pack_write(job->arena, job->writer->store, job->repository, &wanted,
			      job->max_size, out, err);
}

static struct str format_tags(struct arena *arena, const struct git_tags *tags)
{
	AUTO(buf) out = { 0 };

	buf_puts(&out, "# pack-refs with: peeled fully-peeled sorted \n");
	vec_each (tag, tags) {
		buf_printf(&out, "%s refs/tags/%s\n", tag->id, tag->name);
		if (!streq(tag->id, tag->commit))
			buf_printf(&out, "^%s\n", tag->commit);
	}
	return buf_keep(arena, &out);
}

bool git_archive_add_history(struct git_archiving *job, const git_oid *id,
			     struct git_history *history, struct error *err)
{
	const struct strings folders =
		STRINGS("", "/hooks", "/info", "/objects", "/objects/info", "/objects/pack",
			"/refs", "/refs/heads", "/refs/tags");
	struct arena *arena = job->arena;
	const char *commit = arena_strdup(arena, git_oid_tostr_s(id));
	struct git_tags reached = { 0 };
	struct git_pack pack;

	if (!write_pack(job, commit, history, &pack, err))
		return false;
	vec_each (tag, &history->tags)
		if (map_get(&pack.commits, tag->commit))
			vec_push(arena, &reached, *tag);
	vec_sort(&reached, compare_tags);
	history->tags = reached;
	const char *boundary = strings_join(arena, &pack.boundary, "\n");
	const struct {
		const char *path;
		struct str content;
	} files[] = {
		{ "/.git/HEAD", str_from("ref: " BRANCH "\n") },
		{ "/.git/config", str_from(CONFIG) },
		{ "/.git/index", format_index(arena, job) },
		{ "/.git/packed-refs", format_tags(arena, &reached) },
		{ "/.git/" BRANCH, str_from(arena_printf(arena, "%s\n", commit)) },
		{ "/.git/shallow",
		  str_from(*boundary ? arena_printf(arena, "%s\n", boundary) : "") },
	};

	vec_each (folder, &folders)
		if (!git_archive_add_folder(job, arena_printf(arena, "/.git%s", *folder), NULL,
					    err))
			return false;
	for (size_t i = 0; i < ARRAY_LEN(files); i++)
		if (files[i].content.len &&
		    !git_archive_add_text(job, files[i].path, files[i].content, err))
			return false;
	return add_pack(job, &pack.blob, err);
}
