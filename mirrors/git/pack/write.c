/*
 * The order is commits by their distance from what was asked for, then tags, then each commit's
 * tree depth first. Nothing is compressed, since no compressor promises the same bytes for ever.
 */
#include "base/text/path.h"
#include "base/text/units.h"
#include "mirrors/git/library.h"
#include "mirrors/git/pack/delta.h"

#include <zlib.h>

#define MAX_OBJECTS 20000000
#define MAX_DELTA_CHAIN 50
#define MAX_DELTA_SIZE (64 * MIB)
#define MAX_STORED_BLOCK 0xffff
#define OFFSET_DELTA 6

struct object {
	git_oid id;
	uint64_t distance;	   /* of a commit */
	const struct object *base; /* the one before it at the same path */
	unsigned chain;		   /* deltas that it takes to get it */
	uint64_t offset;
};

struct objects {
	VEC_OF(struct object *);
};

struct packing {
	struct arena *arena;
	git_repository *repository;
	git_odb *database;
	const struct git_pack_wanted *wanted;
	struct git_pack *pack;
	struct objects all;
	struct map by_id, by_path;
	struct store_writer writer;
	struct hasher checksum;
};

static void packing_release(struct packing *job)
{
	git_odb_free(job->database);
	store_writer_release(&job->writer);
	hasher_release(&job->checksum);
}

static struct str id_key(const git_oid *id)
{
	return (struct str){ (const char *)id->id, GIT_OID_RAWSZ };
}

/* NULL if it is in the pack already. */
static struct object *add_object(struct packing *job, const git_oid *id)
{
	if (map_get_str(&job->by_id, id_key(id)))
		return NULL;
	struct object *object = arena_new(job->arena, struct object);

	object->id = *id;
	map_put_str(job->arena, &job->by_id, id_key(&object->id), object);
	vec_push(job->arena, &job->all, object);
	return object;
}

static bool found(int status, const git_oid *id, struct error *err)
{
	return status >= 0 ||
	       fail(err, FAULT_UNAVAILABLE, "the server did not send %s", git_oid_tostr_s(id));
}

static bool add_tree(struct packing *job, const git_oid *id, const char *path, unsigned level,
		     struct error *err);

/* @path ends in a slash for a tree, so that a base has the type of its delta. */
static bool add_content(struct packing *job, const git_oid *id, const char *path, unsigned level,
			struct error *err)
{
	struct object *object = add_object(job, id);

	if (!object)
		return true;
	if (job->all.len > MAX_OBJECTS || level > PATH_MAX_DEPTH)
		return fail(err, FAULT_INPUT, "has more than %d objects or %d levels of folders",
			    MAX_OBJECTS, PATH_MAX_DEPTH);
	object->base = map_get(&job->by_path, path);
	map_put(job->arena, &job->by_path, arena_strdup(job->arena, path), object);
	return !ends_with(path, "/") || add_tree(job, id, path, level, err);
}

static bool add_tree(struct packing *job, const git_oid *id, const char *path, unsigned level,
		     struct error *err)
{
	AUTO_GIT(tree) tree = NULL;
	AUTO(buf) child = { 0 };

	if (!found(git_tree_lookup(&tree, job->repository, id), id, err))
		return false;
	for (size_t i = 0; i < git_tree_entrycount(tree); i++) {
		const git_tree_entry *item = git_tree_entry_byindex(tree, i);
		git_object_t type = git_tree_entry_type(item);

		if (type == GIT_OBJECT_COMMIT ||
		    map_get_str(&job->by_id, id_key(git_tree_entry_id(item))))
			continue;
		buf_truncate(&child, 0);
		buf_printf(&child, "%s%s%s", path, git_tree_entry_name(item),
			   type == GIT_OBJECT_TREE ? "/" : "");
		if (!add_content(job, git_tree_entry_id(item), child.data, level + 1, err))
			return false;
	}
	return true;
}

/* Follows tags down to what they name. */
static bool peel(struct packing *job, const char *hex, struct strings *tags, git_oid *id,
		 git_object_t *type, struct error *err)
{
	if (!git_succeeded(git_oid_fromstr(id, hex), FAULT_INPUT, err))
		return false;
	for (;;) {
		AUTO_GIT(object) object = NULL;

		if (!found(git_object_lookup(&object, job->repository, id, GIT_OBJECT_ANY), id,
			   err))
			return false;
		*type = git_object_type(object);
		if (*type != GIT_OBJECT_TAG)
			return true;
		strings_push(job->arena, tags, arena_strdup(job->arena, git_oid_tostr_s(id)));
		*id = *git_tag_target_id((git_tag *)object);
	}
}

/* The list grows as it is walked, which makes the walk breadth first. */
static bool add_history(struct packing *job, struct error *err)
{
	for (size_t i = 0; i < job->all.len; i++) {
		const struct object *object = job->all.items[i];
		const char *hex = arena_strdup(job->arena, git_oid_tostr_s(&object->id));
		AUTO_GIT(commit) commit = NULL;

		if (!found(git_commit_lookup(&commit, job->repository, &object->id), &object->id,
			   err))
			return false;
		map_add(job->arena, &job->pack->commits, hex);
		if (object->distance + 1 == job->wanted->depth) {
			strings_push(job->arena, &job->pack->boundary, hex);
			continue;
		}
		for (unsigned number = 0; number < git_commit_parentcount(commit); number++) {
			struct object *parent =
				add_object(job, git_commit_parent_id(commit, number));

			if (parent)
				parent->distance = object->distance + 1;
		}
	}
	strings_sort_unique(&job->pack->boundary);
	return true;
}

static bool add_tags_of_commits(struct packing *job, struct strings *tags, struct error *err)
{
	const struct git_refs *refs = &job->wanted->tags;
	git_object_t type;
	git_oid id;

	for (size_t i = 1; i < refs->len; i++) {
		const char *tag = refs->items[i - 1].id;

		if (!ends_with(refs->items[i].name, "^{}") ||
		    !map_get(&job->pack->commits, refs->items[i].id) ||
		    git_oid_fromstr(&id, tag) != 0 || !git_odb_exists(job->database, &id))
			continue;
		if (!peel(job, tag, tags, &id, &type, err))
			return false;
		strings_push(job->arena, &job->pack->objects, tag);
	}
	return true;
}

static int compare_ids(const void *a, const void *b)
{
	return git_oid_cmp(&(*(struct object *const *)a)->id, &(*(struct object *const *)b)->id);
}

static bool list_objects(struct packing *job, struct error *err)
{
	struct strings tags = { 0 };
	VEC(git_oid) trees = { 0 }, blobs = { 0 };
	git_object_t type;
	git_oid id;

	vec_each (hex, &job->wanted->objects) {
		if (!peel(job, *hex, &tags, &id, &type, err))
			return false;
		if (type == GIT_OBJECT_COMMIT)
			add_object(job, &id);
		else if (type == GIT_OBJECT_TREE)
			vec_push(job->arena, &trees, id);
		else
			vec_push(job->arena, &blobs, id);
	}
	vec_sort(&job->all, compare_ids);
	if (!add_history(job, err) || !add_tags_of_commits(job, &tags, err))
		return false;
	vec_each (object, &job->all) {
		AUTO_GIT(commit) commit = NULL;

		if (!found(git_commit_lookup(&commit, job->repository, &(*object)->id),
			   &(*object)->id, err))
			return false;
		vec_push(job->arena, &trees, *git_commit_tree_id(commit));
	}
	strings_sort_unique(&tags);
	vec_each (tag, &tags)
		if (git_oid_fromstr(&id, *tag) == 0)
			add_object(job, &id);
	vec_each (blob, &blobs)
		add_object(job, blob);
	vec_each (tree, &trees)
		if (!add_content(job, tree, "/", 0, err))
			return false;
	return true;
}

static bool emit(struct packing *job, const void *bytes, size_t len, struct error *err)
{
	hasher_update(&job->checksum, bytes, len);
	return store_write(&job->writer, bytes, len, err);
}

static void put_header(struct buf *out, unsigned type, uint64_t size)
{
	uint8_t byte = type << 4 | (size & 0x0f);

	for (size >>= 4; size; size >>= 7) {
		buf_putc(out, (char)(byte | 0x80));
		byte = size & 0x7f;
	}
	buf_putc(out, (char)byte);
}

static void put_distance(struct buf *out, uint64_t distance, uint8_t more)
{
	if (distance >> 7)
		put_distance(out, (distance >> 7) - 1, 0x80);
	buf_putc(out, (char)((distance & 0x7f) | more));
}

/* A zlib stream of stored blocks. */
static void put_stored(struct buf *out, struct str bytes)
{
	uint32_t checksum = adler32_z(1, (const Bytef *)(bytes.ptr ?: ""), bytes.len);

	buf_append(out, "\x78\x01", 2);
	do {
		size_t len = bytes.len < MAX_STORED_BLOCK ? bytes.len : MAX_STORED_BLOCK;
		const uint8_t head[] = { len == bytes.len, len, len >> 8, ~len, ~len >> 8 };

		buf_append(out, head, sizeof(head));
		buf_append(out, bytes.ptr, len);
		bytes = str_skip(bytes, len);
	} while (bytes.len);
	git_put_number(out, checksum);
}

static struct str content_of(git_odb_object *object)
{
	return (struct str){ git_odb_object_data(object), git_odb_object_size(object) };
}

/* Leaves @delta empty unless it saves half. */
static void try_delta(const struct packing *job, const struct object *base, git_odb_object *target,
		      struct buf *delta)
{
	struct str content = content_of(target);
	AUTO_GIT(odb_object) source = NULL;

	if (!base || base->chain == MAX_DELTA_CHAIN || content.len > MAX_DELTA_SIZE ||
	    git_odb_read(&source, job->database, &base->id) != 0)
		return;
	if (content_of(source).len <= MAX_DELTA_SIZE &&
	    git_odb_object_type(source) == git_odb_object_type(target))
		git_delta(content_of(source), content, delta);
	if (delta->len > content.len / 2)
		buf_truncate(delta, 0);
}

static bool write_object(struct packing *job, struct object *object, struct error *err)
{
	AUTO_GIT(odb_object) stored = NULL;
	AUTO(buf) delta = { 0 };
	AUTO(buf) out = { 0 };

	if (!found(git_odb_read(&stored, job->database, &object->id), &object->id, err))
		return false;
	object->offset = job->writer.size;
	try_delta(job, object->base, stored, &delta);
	if (delta.len) {
		object->chain = object->base->chain + 1;
		put_header(&out, OFFSET_DELTA, delta.len);
		put_distance(&out, object->offset - object->base->offset, 0);
	} else {
		put_header(&out, git_odb_object_type(stored), git_odb_object_size(stored));
	}
	put_stored(&out, delta.len ? buf_str(&delta) : content_of(stored));
	return emit(job, out.data, out.len, err);
}

bool git_pack_write(struct arena *arena, const struct store *store, git_repository *repository,
		    const struct git_pack_wanted *wanted, uint64_t max_size, struct git_pack *out,
		    struct error *err)
{
	AUTO(packing) job = { .arena = arena,
			      .repository = repository,
			      .wanted = wanted,
			      .pack = out,
			      .writer.store = store,
			      .checksum.kind = HASH_SHA1 };
	AUTO(buf) head = { 0 };

	*out = (struct git_pack){ 0 };
	strings_extend(arena, &out->objects, &wanted->objects);
	if (!git_succeeded(git_repository_odb(&job.database, repository), FAULT_SYSTEM, err) ||
	    !list_objects(&job, err))
		return false;
	strings_sort_unique(&out->objects);
	buf_puts(&head, "PACK");
	git_put_number(&head, 2);
	git_put_number(&head, job.all.len);
	if (!emit(&job, head.data, head.len, err))
		return false;
	vec_each (object, &job.all) {
		if (!write_object(&job, *object, err))
			return false;
		if (job.writer.size > max_size)
			return fail(err, FAULT_INPUT, "expands past the mirror's max_size of %s",
				    size_format(max_size).text);
	}
	struct str checksum = hasher_finish_raw(arena, &job.checksum);

	return store_write(&job.writer, checksum.ptr, checksum.len, err) &&
	       store_commit(&job.writer, NULL, &out->blob, err);
}
