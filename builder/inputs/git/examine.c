#include "builder/inputs/git/examine.h"

#include "base/io/file.h"
#include "base/text/path.h"
#include "base/text/units.h"
#include "mirrors/git/git.h"
#include "mirrors/git/leftovers.h"
#include "oci/tree/content.h"

#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define KEY_NAME "git leftovers 1"
#define HEX DIGITS "abcdef"
#define ID_LEN 40
#define PACK_HEADER_SIZE 12

/* What a file of a repository is to us, by the first of these patterns that it matches. */
enum part {
	PART_OTHER,
	PART_OBJECTS,
	PART_REFS,	 /* text that names objects */
	PART_UNREADABLE, /* it may hold history, and we cannot tell which */
};

static const struct {
	const char *pattern;
	enum part part;
} parts[] = {
	{ "/objects/[0-9a-f][0-9a-f]/*", PART_OBJECTS },
	{ "/objects/pack/*.pack", PART_OBJECTS },
	{ "/objects/pack/*.idx", PART_OBJECTS },
	/* Indexes of those, which hold no content. */
	{ "/objects/pack/*.bitmap", PART_OTHER },
	{ "/objects/pack/*.keep", PART_OTHER },
	{ "/objects/pack/*.mtimes", PART_OTHER },
	{ "/objects/pack/*.promisor", PART_OTHER },
	{ "/objects/pack/*.rev", PART_OTHER },
	{ "/objects/pack/multi-pack-index", PART_OTHER },
	{ "/objects/info/commit-graph", PART_OTHER },
	{ "/objects/info/commit-graphs/*", PART_OTHER },
	{ "/objects/info/packs", PART_OTHER },
	{ "/objects", PART_UNREADABLE },
	{ "/objects/**", PART_UNREADABLE },
	{ "/lfs/**", PART_UNREADABLE },
	{ "/lost-found/**", PART_UNREADABLE },
	{ "/reftable/**", PART_UNREADABLE },
	{ "/rr-cache/**", PART_UNREADABLE },
	{ "/rebase-*/**", PART_UNREADABLE },
	{ "/*HEAD", PART_REFS },
	{ "/info/refs", PART_REFS },
	{ "/logs/**", PART_REFS },
	{ "/packed-refs", PART_REFS },
	{ "/refs", PART_REFS },
	{ "/refs/**", PART_REFS },
	{ "/shallow", PART_REFS },
	{ "/worktrees/*/*HEAD", PART_REFS },
	{ "/worktrees/*/logs/**", PART_REFS },
	{ "/worktrees/*/refs/**", PART_REFS },
};

struct examination {
	struct arena arena;
	const struct image_state *state;
	const char *path;
	struct entries files; /* beneath it, apart from folders */
	const char *copy;     /* of objects/, in scratch */
	uint64_t stored;      /* objects, by the count of loose files and the headers of packs */
	struct strings named; /* ids */
	struct map namers;    /* the first file that names each */
};

static void examination_release(struct examination *job)
{
	if (job->copy)
		file_remove_all(AT_FDCWD, job->copy);
	arena_release(&job->arena);
}

static const char *name_within(const struct examination *job, const struct tree_entry *file)
{
	return file->path + (job->path[1] ? strlen(job->path) : 0);
}

static enum part part_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		if (path_matches(parts[i].pattern, name))
			return parts[i].part;
	return PART_OTHER;
}

static bool copy_objects(struct examination *job, const struct tree_entry *file, struct error *err)
{
	const char *path =
		path_join(&job->arena, job->copy, name_within(job, file) + strlen("/objects/"));
	uint32_t header[PACK_HEADER_SIZE / sizeof(uint32_t)];

	if (!folder_create(path_parent(&job->arena, path), err))
		return false;
	AUTO_FD fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return fail_errno(err, "cannot create %s", path);
	if (!content_copy(job->state->ctx->store, file, fd, err))
		return false;
	if (!ends_with(path, ".pack")) {
		job->stored += !ends_with(path, ".idx");
		return true;
	}
	if (pread(fd, header, sizeof(header), 0) != sizeof(header))
		return fail(err, FAULT_INPUT, "%s is cut short", name_within(job, file) + 1);
	job->stored += be32toh(header[2]);
	return true;
}

static bool collect_ids(struct examination *job, const struct tree_entry *file, struct error *err)
{
	struct str text;

	if (!content_read(&job->arena, job->state->ctx->store, file, &text, err))
		return false;
	for (struct str line, word; str_next_line(&text, &line);) {
		/* After a tab come a reflog's message, or a name, which may look like an id. */
		for (line = str_take_until(&line, "\t"); str_next_word(&line, &word);) {
			str_eat_prefix(&word, "^");
			const char *id = str_dup(&job->arena, word);

			if (!git_is_commit_id(id) || consists_of(id, "0") ||
			    map_get(&job->namers, id))
				continue;
			strings_push(&job->arena, &job->named, id);
			map_put(&job->arena, &job->namers, id, name_within(job, file) + 1);
		}
	}
	return true;
}

static bool read_part(struct examination *job, const struct tree_entry *file, struct error *err)
{
	const char *name = name_within(job, file);
	const enum part part = part_of(name);

	if (part == PART_OTHER)
		return true;
	if (part == PART_UNREADABLE || !S_ISREG(file->mode))
		return fail(err, FAULT_INPUT, "there is no telling what %s holds", name + 1);
	return part == PART_OBJECTS ? copy_objects(job, file, err) : collect_ids(job, file, err);
}

static bool read_text(struct examination *job, const char *name, struct str *out, struct error *err)
{
	return tree_read_file(&job->arena, job->state->tree, job->state->ctx->store,
			      path_join(&job->arena, job->path, name), out, err);
}

static struct str packed_ref(struct str refs, const char *name)
{
	for (struct str line, id, own; str_next_line(&refs, &line);)
		if (str_cut(line, ' ', &id, &own) && str_is(own, name))
			return id;
	return (struct str){ 0 };
}

/* NULL on a branch that has no commit yet. */
static bool read_head(struct examination *job, const char **out, struct error *err)
{
	struct str text, packed;

	*out = NULL;
	if (!read_text(job, "HEAD", &text, err) || !read_text(job, "packed-refs", &packed, err))
		return false;
	if (str_eat_prefix(&text, "ref: refs/")) {
		const char *branch =
			arena_printf(&job->arena, "refs/%.*s", STR_ARG(str_trim(text)));

		if (!read_text(job, branch, &text, err))
			return false;
		text = text.len ? text : packed_ref(packed, branch);
		if (!text.len)
			return true;
	}
	*out = str_dup(&job->arena, str_trim(text));
	return git_is_commit_id(*out) ||
	       fail(err, FAULT_INPUT, "it has no HEAD that names a SHA-1 commit");
}

static bool look_for_leftovers(struct arena *arena, struct examination *job,
			       struct examined_repository *out, struct error *err)
{
	struct git_leftovers found;
	const char *head;

	if (!read_head(job, &head, err) ||
	    !store_scratch_folder(&job->arena, job->state->ctx->store, &job->copy, err))
		return false;
	out->head = arena_strdup(arena, head);
	vec_each (file, &job->files)
		if (!read_part(job, *file, err))
			return false;
	if (!git_find_leftovers(&job->arena, job->copy, head, &job->named, &found, err))
		return false;
	/* The library passes over a pack without an index, and a loose file with an odd name. */
	if (found.listed != job->stored)
		return fail(err, FAULT_INPUT,
			    "it stores %" PRIu64 " objects, and its indexes list %" PRIu64,
			    job->stored, found.listed);
	out->leftovers = found.objects || found.first_named ? LEFTOVERS_FOUND : LEFTOVERS_NONE;
	if (found.objects)
		out->reason =
			arena_printf(arena, "%s that HEAD does not lead to, such as %.12s",
				     count_of(arena, found.objects, "object"), found.first_object);
	else if (found.first_named)
		out->reason = arena_printf(arena, "%s names %.12s, which HEAD does not lead to",
					   (const char *)map_get(&job->namers, found.first_named),
					   found.first_named);
	return true;
}

static struct digest cache_key(const struct examination *job)
{
	AUTO(hasher) hasher = { 0 };

	hasher_add_text(&hasher, KEY_NAME);
	hasher_add_text(&hasher, job->path);
	vec_each (file, &job->files)
		tree_entry_hash(&hasher, *file);
	return hasher_finish(&hasher);
}

static bool recall(struct arena *arena, const struct build_context *ctx, const struct digest *key,
		   struct examined_repository *out)
{
	AUTO(error) ignored = { 0 };
	AUTO_JSON json = NULL;
	struct str text;

	if (ctx->ignore_cache || !store_load_record(arena, ctx->store, key, &text) ||
	    !json_parse(text, &json, &ignored))
		return false;
	*out = examined_repository_parse(arena, json);
	return true;
}

static bool examine(struct arena *arena, struct examination *job, struct examined_repository *out,
		    struct error *err)
{
	const struct digest key = cache_key(job);
	const struct build_context *ctx = job->state->ctx;

	*out = (struct examined_repository){ .path = job->path };
	if (recall(arena, ctx, &key, out))
		return true;
	if (look_for_leftovers(arena, job, out, err)) {
		AUTO_JSON json = examined_repository_to_json(out);

		return store_save_record(ctx->store, &key, json_print(&job->arena, json), err);
	}
	if (err->fault == FAULT_SYSTEM)
		return false;
	/* The library's words may name the scratch folder, which is this machine's own. */
	out->reason = job->copy && strstr(err->message, job->copy)
			      ? "its objects are damaged"
			      : arena_strdup(arena, err->message);
	error_release(err);
	return true;
}

static bool is_loose_object(const char *folder, const char *name)
{
	return strlen(path_name(folder)) == 2 && consists_of(path_name(folder), HEX) &&
	       (strlen(name) == ID_LEN - 2 || strlen(name) == 62) && consists_of(name, HEX);
}

/* The repository that @entry gives away, by a HEAD beside objects/ or by an object alone. */
static const char *repository_of(struct arena *arena, const struct tree *tree,
				 const struct tree_entry *entry)
{
	const char *name = path_name(entry->path);

	if (S_ISDIR(entry->mode) || (!streq(name, "HEAD") && !strstr(entry->path, "/objects/")))
		return NULL;
	const char *folder = path_parent(arena, entry->path), *above = path_parent(arena, folder);

	if (streq(name, "HEAD") && tree_find(tree, path_join(arena, folder, "objects")))
		return folder;
	const bool is_pack = ends_with(folder, "/pack") && ends_with(name, ".pack");

	return ends_with(above, "/objects") && (is_pack || is_loose_object(folder, name))
		       ? path_parent(arena, above)
		       : NULL;
}

/* They follow one another in a sorted list. */
static struct entries files_beneath(struct arena *arena, const struct entries *entries,
				    const char *folder)
{
	const char *prefix = folder[1] ? arena_printf(arena, "%s/", folder) : folder;
	size_t low = 0, high = entries->len;
	struct entries files = { 0 };

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (strcmp(entries->items[middle]->path, prefix) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < entries->len && starts_with(entries->items[low]->path, prefix); low++)
		if (!S_ISDIR(entries->items[low]->mode))
			vec_push(arena, &files, entries->items[low]);
	return files;
}

bool repositories_examine(struct arena *arena, const struct image_state *state,
			  const struct entries *entries, struct examined_repositories *out,
			  struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct strings paths = { 0 };

	vec_each (entry, entries) {
		const char *path = repository_of(&scratch, state->tree, *entry);

		if (path)
			strings_push(&scratch, &paths, path);
	}
	strings_sort_unique(&paths);
	vec_each (path, &paths) {
		AUTO(phase) phase = phase_begin(state->ctx->reporter, "examining git repositories");
		AUTO(examination) job = { .state = state, .path = arena_strdup(arena, *path) };
		struct examined_repository found;

		job.files = files_beneath(&job.arena, entries, *path);
		if (!examine(arena, &job, &found, err))
			return fail_within(err, "%s", *path);
		found.platform = state->platform->name;
		vec_push(arena, out, found);
		if (found.leftovers != LEFTOVERS_NONE)
			report(state->ctx->reporter, REPORT_NOTE, "%s %s: %s", *path,
			       found.leftovers == LEFTOVERS_FOUND ? "has git leftovers"
								  : "could not be examined",
			       found.reason);
	}
	out->was_searched = true;
	return true;
}
